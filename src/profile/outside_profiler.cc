#include "profile/outside_profiler.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/disk.h"
#include "process/command.h"

namespace walkdown::inline profile {

Result<std::string> RunOutsideProfiler(std::vector<std::string> command, int pid, Duration length) {
  constexpr Duration kTimeToWrite = 30s;
  constexpr std::uint64_t kLargest = std::uint64_t{128} << 20U;
  std::error_code failure;
  std::string folder = std::filesystem::temp_directory_path(failure) / "walkdown-profile-XXXXXX";
  if (failure || mkdtemp(folder.data()) == nullptr)
    return Failure(ErrorKind::kUnavailable, "cannot make a temporary folder", folder);
  for (std::string& word : command) {
    for (const auto& [mark, value] :
         {std::pair("{pid}", std::to_string(pid)),
          std::pair("{seconds}", std::to_string(std::max<std::int64_t>(length / 1s, 1))),
          std::pair("{output}", folder + "/profile")}) {
      if (const std::size_t at = word.find(mark); at != std::string::npos)
        word.replace(at, std::string_view(mark).size(), value);
    }
  }
  const CommandResult done = RunCommand(command, length + kTimeToWrite);
  const std::vector<std::string> written = NamesIn(folder);
  Result<std::string> profile = done.output;
  if (BytesUnder(folder) > kLargest) {
    profile = Failure(ErrorKind::kTooLarge, "it wrote more than 128 MiB", command.front());
  } else if (!written.empty()) {
    profile = ReadWholeFile(fmt::format("{}/{}", folder, written.front()));
  } else if (done.probe.status != ProbeStatus::kOk || done.output.empty()) {
    profile = Failure(ErrorKind::kUnreadable,
                      done.probe.detail.empty() ? "it wrote nothing" : done.probe.detail, command.front());
  }
  Remove(folder);
  return profile;
}

}  // namespace walkdown::inline profile
