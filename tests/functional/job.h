// Runs a shell command to its end, and keeps its status and all that it printed.
#ifndef TESTS_JOB_H
#define TESTS_JOB_H

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <regex>
#include <sstream>
#include <string>

struct Job {
  explicit Job(const std::string &command) : output(command + "\n") {
    FILE *pipe = popen(("{ " + command + "; } 2>&1 </dev/null").c_str(), "r");
    std::string text;
    for (int letter; (letter = fgetc(pipe)) != EOF;) text += static_cast<char>(letter);
    int result = pclose(pipe);
    status = WIFEXITED(result) ? WEXITSTATUS(result) : -1;
    printed = text;
    output += text;
  }

  int lines_with(const std::string &pattern) const {
    std::istringstream lines(printed);
    std::regex expression(pattern);
    int count = 0;
    for (std::string line; std::getline(lines, line);) count += std::regex_search(line, expression);
    return count;
  }

  int status;
  std::string printed;
  std::string output;  // with the command, for a test's message
};

// `before` holds variables, or a command that sets a limit and runs the rest.
inline Job run(const std::string &program, const std::string &scenario, int pes = 2,
               const std::string &before = "") {
  const char *hosts = getenv("TWO_HOSTS");  // a wrapper for the launcher
  return Job(before + " timeout 100 " + (hosts ? hosts : "") + " " OSHRUN +
             (hosts ? " --map-by node" : "") + " -np " + std::to_string(pes) + " " PROGRAMS "/" +
             program + " " + scenario);
}

inline void expect_success(const Job &job) { EXPECT_EQ(job.status, 0) << job.output; }

inline void expect_one_line(const Job &job, const std::string &pattern) {
  EXPECT_EQ(job.lines_with("^slabshmem: "), 1) << job.output;
  EXPECT_EQ(job.lines_with("^slabshmem: PE " + pattern), 1) << job.output;
}

inline void expect_failure(const Job &job, const std::string &pattern) {
  EXPECT_EQ(job.status, 1) << job.output;
  expect_one_line(job, pattern);
}

#endif
