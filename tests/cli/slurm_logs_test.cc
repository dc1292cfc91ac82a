#include "cli/slurm_logs.h"

#include <unistd.h>

#include "support/command_line.h"

namespace walkdown {
namespace {

using LogsOfSlurm = CommandLine;

TEST_F(LogsOfSlurm, AFileWrittenAfterTheEndIsTheJobsOnlyIfItsPathHasTheWholeNumber) {
  const auto is_read = [&](const std::string& name) {
    Save(name, "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n");
    const SlurmLogPlace place{
        .user = getuid(), .paths = {folder_ + "/" + name}, .end = At("2020-01-01T00:00:00Z")};
    return SlurmLogs({{"4471", place}}).Read("4471").front().report.problems.empty();
  };
  EXPECT_TRUE(is_read("slurm-4471.out"));
  EXPECT_TRUE(is_read("train-4471.log"));
  EXPECT_FALSE(is_read("train.log"));
  EXPECT_FALSE(is_read("seed-144712.log"));
}

}  // namespace
}  // namespace walkdown
