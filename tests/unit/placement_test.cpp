// Placement on machines that hwloc makes up.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

extern "C" {
#include "bootstrap/placement.h"
}

namespace {

class Placement : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_XMLFILE");
  }
};

TEST_F(Placement, PesDivideTheCoresAndKeepToTheirNumaNodes) {
  setenv("HWLOC_SYNTHETIC", "package:2 numa:1 core:4 pu:2", 1);
  const char *cpus[] = {"0-3", "4-7", "8-11", "12-15"};
  for (int rank = 0; rank < 4; rank++) {
    placement_choose(rank, 4);
    EXPECT_STREQ(placement.cpus, cpus[rank]);
    EXPECT_STREQ(placement.numa_nodes, rank < 2 ? "0" : "1");
    EXPECT_EQ(placement.cores, 2);
    EXPECT_FALSE(placement.crowded);
  }
  placement_choose(0, 1);
  EXPECT_STREQ(placement.numa_nodes, "0-1");
}

TEST_F(Placement, MorePesThanProcessorsIsCrowded) {
  setenv("HWLOC_SYNTHETIC", "package:2 numa:1 core:1 pu:1", 1);
  placement_choose(4, 5);
  EXPECT_TRUE(placement.crowded);
  EXPECT_STREQ(placement.cpus, "1");
  EXPECT_EQ(placement.cores, 1);
}

std::string sets(const std::string &mask) {
  return " cpuset='" + mask + "' complete_cpuset='" + mask + "' nodeset='" + mask +
         "' complete_nodeset='" + mask + "'";
}

// A socket with one processor, one NUMA node and a card on the given bus.
std::string package(int index, const std::string &bus) {
  std::string place = " os_index='" + std::to_string(index) + "'" + sets(index ? "0x2" : "0x1");
  return "<object type='Package'" + place + "><object type='NUMANode'" + place +
         "/><object type='PU'" + place +
         "/><object type='Bridge' bridge_type='0-1' depth='0' bridge_pci='0000:[" + bus + "-" +
         bus + "]'><object type='PCIDev' pci_busid='0000:" + bus +
         ":00.0' pci_type='0302 [10de:2330] [10de:16c1] a1'/></object></object>";
}

TEST_F(Placement, EachPeTakesTheGpuOnItsOwnSocket) {
  std::string xml =
      "<?xml version='1.0' encoding='UTF-8'?>\n<topology version='2.0'><object type='Machine' "
      "os_index='0'" +
      sets("0x3") + ">" + package(0, "10") + package(1, "90") + "</object></topology>\n";
  std::replace(xml.begin(), xml.end(), '\'', '"');
  std::string path = testing::TempDir() + "two_sockets." + std::to_string(getpid()) + ".xml";
  std::ofstream(path) << xml;
  setenv("HWLOC_XMLFILE", path.c_str(), 1);
  // The runtime numbers the cards in the other order.
  auto bus_id = [](int device, char *text, size_t capacity) {
    snprintf(text, capacity, "0000:%s:00.0", device ? "10" : "90");
  };
  for (int rank = 0; rank < 2; rank++) {
    placement_choose(rank, 2);
    EXPECT_EQ(placement_nearest_gpu(2, bus_id), 1 - rank);
  }
  std::remove(path.c_str());
}

}  // namespace
