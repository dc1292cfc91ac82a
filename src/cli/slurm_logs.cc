#include "cli/slurm_logs.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/text.h"
#include "history/log_names.h"
#include "sources/archive.h"
#include "sources/files.h"

/// @limits `history`
/// - With `--slurm`, it takes up to 512 MiB from `sacct`, searches up to {kMostEntriesSearched} names and
///   {kDeepestSearch} levels under a working folder, and reads up to {kMostLogsOfAJob} logs of a job.

namespace walkdown::inline cli {
namespace {

// A working folder may hold a data set, and a parallel file system lists slowly.
constexpr std::size_t kMostEntriesSearched = 100'000;
constexpr std::size_t kMostOtherEntriesInAFolder = 2000;
constexpr int kDeepestSearch = 2;
constexpr std::size_t kMostLogsOfAJob = 64;
// A file server's clock may be off, and buffers are flushed late.
constexpr Duration kWrittenAfterTheEnd = 2min;

bool MayBeLog(std::string_view name) {
  return ContainsAny(name, {".out", ".err", ".log", ".txt", "stdout", "stderr"}) || !name.contains('.') ||
         ParseInt64(name.substr(std::min(name.size(), name.rfind('.') + 2))).has_value();
}

// A name without the job's number is used by each run of the script.
bool IsOfLaterJob(const std::string& path, const std::string& job, const SlurmLogPlace& place) {
  const auto is_own = [&](std::string_view number) { return number == job || number == place.task; };
  struct stat status{};
  return place.end && std::ranges::none_of(JobNumbersIn(path), is_own) && JobInLogName(path) != job &&
         ::stat(path.c_str(), &status) == 0 &&
         Time(std::chrono::seconds(status.st_mtime)) > *place.end + kWrittenAfterTheEnd;
}

}  // namespace

const SlurmLogs::ByNumber& SlurmLogs::LogsUnder(const std::string& folder) {
  namespace fs = std::filesystem;
  const auto [known, added] = searched_.try_emplace(folder);
  std::deque<std::pair<fs::path, int>> folders;
  if (added) folders.emplace_back(folder, 0);
  for (std::size_t seen = 0; !folders.empty(); folders.pop_front()) {
    const auto [path, depth] = folders.front();
    std::size_t others = 0;
    std::error_code failure;
    for (fs::directory_iterator entry(path, failure);
         !failure && entry != fs::directory_iterator() && ++seen < kMostEntriesSearched &&
         others < kMostOtherEntriesInAFolder;
         entry.increment(failure)) {
      const std::string name = entry->path().filename();
      std::error_code ignored;
      if (entry->is_directory(ignored)) {
        if (depth < kDeepestSearch && !name.starts_with('.')) folders.emplace_back(entry->path(), depth + 1);
      } else if (!MayBeLog(name)) {
        ++others;
      } else if (const std::string job = JobInLogName(name); !job.empty()) {
        known->second.emplace(job, entry->path());
      } else {
        // A task's log has the array's number too, and is not the log of that job.
        const std::vector<std::string_view> numbers = JobNumbersIn(name);
        const auto task =
            std::ranges::find_if(numbers, [](std::string_view one) { return one.contains('_'); });
        for (const std::string_view number : task == numbers.end() ? numbers : std::vector{*task})
          known->second.emplace(number, entry->path());
      }
    }
  }
  return known->second;
}

std::vector<std::string> SlurmLogs::Find(const std::string& job, const SlurmLogPlace& place) {
  if (!place.paths.empty()) return place.paths;
  std::vector<std::string> paths;
  const ByNumber& logs = LogsUnder(place.folder);
  for (const std::string& name : {job, place.task}) {
    for (auto [log, end] = logs.equal_range(name); log != end && paths.size() < kMostLogsOfAJob; ++log)
      paths.push_back(log->second);
  }
  return paths;
}

std::vector<Observations> SlurmLogs::Read(const std::string& job) {
  const auto found = places_.find(job);
  if (found == places_.end()) return {};
  const SlurmLogPlace& place = found->second;
  std::vector<Observations> logs;
  for (const std::string& path : Find(job, place)) {
    if (path == "/dev/null") continue;
    if (IsOfLaterJob(path, job, place)) {
      logs.push_back(Refused(path, "it was written after the job ended, so it belongs to a later job"));
    } else {
      ReadFileOfUser(path, place.user, {.source = [&](Observations log) { logs.push_back(std::move(log)); }});
    }
  }
  if (logs.empty())
    logs.push_back(Refused(place.folder, "no log with the job's number in its name can be seen here"));
  return logs;
}

}  // namespace walkdown::inline cli
