// The environment, as people type it.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

extern "C" {
#include "base/config.h"
#include "base/log.h"
}

namespace {

constexpr size_t K = 1024;

class Config : public testing::Test {
 protected:
  void TearDown() override {
    for (const std::string &name : names_) unsetenv(name.c_str());
  }

  bool read(const std::string &name, const std::string &value) {
    names_.push_back(name);
    setenv(name.c_str(), value.c_str(), 1);
    testing::internal::CaptureStderr();
    bool is_good = config_read(true);
    warnings = testing::internal::GetCapturedStderr();
    return is_good;
  }

  std::string warnings;

 private:
  std::vector<std::string> names_;
};

TEST_F(Config, ReadsSizesInEverySpelling) {
  const std::pair<const char *, size_t> sizes[] = {
      {"1.5G", 1536 * K * K}, {"512m", 512 * K * K},   {"2GiB", 2 * K * K * K},
      {" 1 GB ", K * K * K},  {"1e9", 1000000000},     {"4096", 4096},
      {".5k", 512},           {"3.1M", 3250586},       {"1t", K * K * K * K},
      {"", CONFIG_AUTOMATIC}, {"  ", CONFIG_AUTOMATIC}};
  for (auto [text, size] : sizes) {
    EXPECT_TRUE(read("ROCSHMEM_HEAP_SIZE", text)) << text;
    EXPECT_EQ(config.heap_size, size) << text;
    EXPECT_EQ(warnings, "") << text;
  }
}

TEST_F(Config, IgnoresTextAfterTheSuffixWithAWarning) {
  EXPECT_TRUE(read("SHMEM_SYMMETRIC_SIZE", "20kk"));
  EXPECT_EQ(config.heap_size, 20 * K);
  EXPECT_NE(warnings.find("20 KiB"), std::string::npos);
}

TEST_F(Config, BadValueNamesItselfAndWhatIsAccepted) {
  for (const char *text : {"lots", "-1G", "1,5G", "1.2.3", "1e30", "99999T", "0x10", "G", "nan"}) {
    EXPECT_FALSE(read("ROCSHMEM_SLAB_SIZE", text)) << text;
    std::string cause = failure_cause();
    EXPECT_EQ(cause.find(std::string("ROCSHMEM_SLAB_SIZE='") + text + "'"), 0U) << cause;
    EXPECT_NE(cause.find("it takes a size"), std::string::npos) << cause;
  }
}

TEST_F(Config, SlabSizeHasNoDefault) {
  for (auto [text, size] : {std::pair{"", size_t{0}}, {"3m", 3 * K * K}, {" ", 0}}) {
    EXPECT_TRUE(read("ROCSHMEM_SLAB_SIZE", text)) << text;
    EXPECT_EQ(config.slab_size, size) << text;
  }
  EXPECT_FALSE(read("ROCSHMEM_SLAB_SIZE", "0"));
}

TEST_F(Config, FirstOfTheSizeVariablesWins) {
  for (auto [name, size] : {std::pair{"SMA_SYMMETRIC_SIZE", 1},
                            {"SHMEM_SYMMETRIC_SIZE", 2},
                            {"ROCSHMEM_HEAP_SIZE", 3}}) {
    EXPECT_TRUE(read(name, std::to_string(size) + "k"));
    EXPECT_EQ(config.heap_size, size * K);
  }
}

TEST_F(Config, SwitchesAndChoicesTakeAnyCase) {
  for (const char *on : {"1", "ON", " Yes", "true"})
    EXPECT_TRUE(read("ROCSHMEM_CHECK", on) && config.check);
  for (const char *off : {"0", "Off", "NO ", "false"})
    EXPECT_TRUE(read("ROCSHMEM_CHECK", off) && !config.check);
  EXPECT_TRUE(read("ROCSHMEM_HEAP_MEMORY", " Device "));
  EXPECT_STREQ(MEMORY_NAMES[config.heap_memory], "device");
  EXPECT_FALSE(read("ROCSHMEM_HEAP_MEMORY", "gpu"));
  EXPECT_NE(std::string(failure_cause()).find("host, pinned, managed or device"),
            std::string::npos);
}

TEST_F(Config, HugePagesTakeAutoOrASwitch) {
  for (auto [text, value] : {std::pair{"", SWITCH_AUTO},
                             {" Auto", SWITCH_AUTO},
                             {"YES", SWITCH_ON},
                             {"0", SWITCH_OFF}}) {
    EXPECT_TRUE(read("ROCSHMEM_HUGE_PAGES", text)) << text;
    EXPECT_EQ(config.huge_pages, value) << text;
  }
  EXPECT_FALSE(read("ROCSHMEM_HUGE_PAGES", "2M"));
}

TEST_F(Config, TimeoutIsAPositiveNumberOfSeconds) {
  for (auto [text, seconds] : {std::pair{"", 120.0}, {"0.5", 0.5}, {" 30 s", 30.0}}) {
    EXPECT_TRUE(read("ROCSHMEM_BOOTSTRAP_TIMEOUT", text)) << text;
    EXPECT_EQ(config.bootstrap_timeout, seconds) << text;
  }
  for (const char *text : {"0", "-1", "1,5", "2m", "1e9", "never"})
    EXPECT_FALSE(read("ROCSHMEM_BOOTSTRAP_TIMEOUT", text)) << text;
}

TEST_F(Config, WaitsHaveLimitsOrNone) {
  for (auto [text, seconds] : {std::pair{"", 60.0}, {"5s", 5.0}, {" 1.5 ", 1.5}, {"0", 0.0}}) {
    EXPECT_TRUE(read("ROCSHMEM_WAIT_WARNING", text)) << text;
    EXPECT_EQ(config.wait_warning, seconds) << text;
    EXPECT_EQ(config.wait_timeout, 0) << text;
  }
  for (const char *text : {"None", "off", "0"}) EXPECT_TRUE(read("ROCSHMEM_WAIT_TIMEOUT", text));
  for (const char *text : {"-1", "1,5", "2m", "1e9", "on"})
    EXPECT_FALSE(read("ROCSHMEM_WAIT_TIMEOUT", text)) << text;
}

TEST_F(Config, MpiThreadsReadTheSameAloneAsWithTheRest) {
  for (auto [text, on] : {std::pair{"", true}, {" OFF ", false}, {"1", true}}) {
    EXPECT_TRUE(read("ROCSHMEM_MPI_THREADS", text)) << text;
    EXPECT_EQ(config.mpi_threads, on) << text;
    EXPECT_EQ(config_wants_mpi_threads(), on) << text;
  }
}

TEST_F(Config, NearMissIsNamedWithItsSetting) {
  for (auto [name, setting] : {std::pair{"ROCSHMEM_HEAP_STRATEGI", "ROCSHMEM_HEAP_STRATEGY"},
                               {"SLABSHMEM_CHECK", "ROCSHMEM_CHECK"},
                               {"rocshmem_stats", "ROCSHMEM_STATS"},
                               {"ROCSHEM_TRANSPORT", "ROCSHMEM_TRANSPORT"},
                               {"SHMEM_SYMETRIC_SIZE", "SHMEM_SYMMETRIC_SIZE"},
                               {"SMA_SYMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"},
                               {"NVSHMEM_SYMETRIC_SIZE", "NVSHMEM_SYMMETRIC_SIZE"},
                               {"NVSHMEM_HEAP_SIZE", "ROCSHMEM_HEAP_SIZE"},
                               {"ROCSHMEM_DEBUG", "SHMEM_DEBUG"}}) {
    EXPECT_TRUE(read(name, "1"));
    EXPECT_EQ(warnings, std::string("slabshmem: PE 0: shmem_init: warning: ") + name +
                            " is not a setting; did you mean " + setting + "?\n");
    unsetenv(name);
  }
}

TEST_F(Config, UnknownNameWithOurPrefixIsNamed) {
  EXPECT_TRUE(read("SLABSHMEM_GO_FASTER", "1"));
  EXPECT_NE(warnings.find("SLABSHMEM_GO_FASTER is not a setting"), std::string::npos);
}

TEST_F(Config, VariablesWithOtherUsesGetNoWarning) {
  for (const char *name :
       {"ROCSHMEM_MAX_NUM_CONTEXTS", "ROCSHMEM_HOME", "NVSHMEM_VERSION", "NVSHMEM_DISABLE_NCCL",
        "SHMEM_CC", "SLABSHMEM_CLAIMED_RANK", "DMA_DEBUG", "HEAP_SIZE", "SMA_SYMMETRIC_SIZE"}) {
    EXPECT_TRUE(read(name, "8"));
    EXPECT_EQ(warnings, "") << name;
  }
}

TEST_F(Config, RandomSizesMatchIntegerArithmetic) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; i++) {
    size_t eighths = random() % 100000;
    size_t unit = random() % 3;
    std::string text = std::to_string(eighths / 8) + "." +
                       std::to_string(1000 + eighths % 8 * 125).substr(1) +
                       (random() % 2 ? " " : "") + (random() % 2 ? "kmg" : "KMG")[unit];
    ASSERT_TRUE(read("ROCSHMEM_HEAP_SIZE", text)) << text;
    ASSERT_EQ(config.heap_size, (eighths * 128) << (10 * unit)) << text;
  }
}

TEST_F(Config, RandomJunkIsRefusedOrInRange) {
  const std::string alphabet = "0123456789009..,,eE+-kKmMgGtTiB %s\t\xff";
  std::mt19937 random(2);
  for (int i = 0; i < 3000; i++) {
    std::string text(i % 100 ? random() % 8 : random() % 9000, ' ');
    for (char &letter : text) letter = alphabet[random() % alphabet.size()];
    if (read("ROCSHMEM_STAGING_SIZE", text))
      ASSERT_TRUE(config.staging_size >= 4 * K && config.staging_size <= K * K * K) << text;
    else
      ASSERT_EQ(std::string(failure_cause()).find("ROCSHMEM_STAGING_SIZE="), 0U) << text;
  }
}

}  // namespace
