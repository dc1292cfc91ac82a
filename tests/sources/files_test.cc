#include "sources/files.h"

#include <thread>

#include "support/command_line.h"

namespace walkdown {
namespace {

class ReadingAFolder : public CommandLine {};

// Enough files for them to be shared among threads.
TEST_F(ReadingAFolder, DeliversManyFilesInOrderOnTheCallersThread) {
  std::vector<std::string> expected;
  for (int host = 0; host < 600; ++host) {
    const std::string path = fmt::format("n{:03}/dmesg.txt", host);
    Save(path, fmt::format("[ 100.0] NVRM: Xid (PCI:0000:18:00): {}, pid=1\n", 1 + host % 100));
    expected.push_back(fmt::format("{} {}", path, 1 + host % 100));
  }
  std::vector<std::string> delivered;
  const std::thread::id caller = std::this_thread::get_id();
  const auto note = [&](const Observations& source) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    delivered.push_back(
        fmt::format("{} {}", source.report.path, source.events.at(0).detail.code.value_or(0)));
  };

  ASSERT_TRUE(ReadPaths(std::array{folder_}, {.source = note}));
  EXPECT_EQ(delivered, expected);
}

}  // namespace
}  // namespace walkdown
