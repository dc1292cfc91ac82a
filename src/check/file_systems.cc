// Whether each shared file system answers, and the local ones have room.
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <set>
#include <system_error>
#include <thread>

#include "base/host_fs.h"
#include "base/text.h"
#include "check/host_state.h"

namespace walkdown::inline check {
namespace {

// A job fails on a full disk at once, and a large disk at 99% still has room.
constexpr double kFullShare = 0.01;
constexpr double kFullBytes = 256 << 20;
constexpr double kNearlyFullShare = 0.03;
constexpr std::size_t kMostMountsAsked = 64;

struct SpaceAnswer {
  int failure = 0;
  struct statvfs space{};
};

// Nothing interrupts a call to a server that is gone, so its thread is left behind.
std::future<SpaceAnswer> AskForSpace(std::string path) {
  std::packaged_task task([path = std::move(path)] {
    SpaceAnswer answer;
    if (::statvfs(path.c_str(), &answer.space) != 0) answer.failure = errno;
    return answer;
  });
  std::future<SpaceAnswer> answer = task.get_future();
  std::thread(std::move(task)).detach();
  return answer;
}

struct SharedMount {
  std::string source;
  std::string point;
  std::string type;
  bool automatic = false;  // It comes and goes.
};

// What a container or a user has mounted is not the node's.
std::vector<SharedMount> SharedMountsIn(std::string_view table) {
  constexpr auto kShared = std::to_array<std::string_view>(
      {"nfs", "nfs4", "lustre", "gpfs", "beegfs", "wekafs", "ceph", "cifs", "panfs", "virtiofs"});
  std::vector<SharedMount> mounts;
  std::vector<std::string> automounts;
  for (const std::string_view line : Split(table, '\n')) {
    const std::vector<std::string_view> fields = Words(line);
    if (fields.size() < 3 || ContainsAny(fields[1], {"/kubelet/", "/docker/", "/containerd/", "\\"}))
      continue;
    if (fields[2] == "autofs") automounts.push_back(fmt::format("{}/", fields[1]));
    if (std::ranges::count(kShared, fields[2]) > 0)
      mounts.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2])});
  }
  for (SharedMount& mount : mounts)
    mount.automatic = std::ranges::any_of(
        automounts, [&](const std::string& above) { return (mount.point + "/").starts_with(above); });
  std::ranges::stable_sort(mounts, {}, &SharedMount::automatic);
  return mounts;
}

void CheckMounts(const CheckOptions& options, HostFs& fs, std::chrono::steady_clock::time_point until,
                 Results& results) {
  // Process 1 has the host's own view.
  std::string table = fs.Text("proc/1/mounts");
  if (table.empty()) table = fs.Text("proc/mounts");
  const bool in_container =
      options.root == "/" &&
      (fs.Exists("run/secrets/kubernetes.io") || fs.Exists(".dockerenv") || fs.Exists("run/.containerenv"));
  if (table.empty() || in_container) {
    results.Note(NodeTest::kMounts, TestStatus::kUnavailable, "the host's mounts cannot be seen from here");
    return;
  }
  const std::vector<SharedMount> mounts = SharedMountsIn(table);
  std::vector<std::future<SpaceAnswer>> answers;
  for (const SharedMount& mount : mounts) {
    if (!mount.automatic)
      results.sink().Property(results.host(), std::string(kMountPrefix) + mount.point, mount.type, 0);
    if (answers.size() < kMostMountsAsked) answers.push_back(AskForSpace(fs.Path(mount.point.substr(1))));
  }
  std::string silent;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].wait_until(until) != std::future_status::ready) {
      silent = mounts[i].point;
    } else if (const int failure = answers[i].get().failure;
               failure == ESTALE || failure == EIO || failure == ENOTCONN || failure == ESHUTDOWN) {
      results.sink().Condition(results.sink().Ref({.kind = RefKind::kMount, .name = mounts[i].source}, 0),
                               "storage.error"_cause, Weight::kMinor,
                               fmt::format("{} on {}: {}", mounts[i].point, options.host,
                                           std::generic_category().message(failure)),
                               0, "gives errors");
    }
  }
  results.Note(NodeTest::kMounts, silent.empty() ? TestStatus::kRan : TestStatus::kUnfinished,
               silent.empty()
                   ? Count(mounts.size(), "shared file system")
                   : fmt::format("{} did not answer within {}", silent, FormatDuration(options.deadline)));
}

void JudgeSpace(std::string_view folder, const struct statvfs& space, Results& results) {
  if (space.f_blocks == 0 || (space.f_flag & ST_RDONLY) != 0) return;
  const double share = static_cast<double>(space.f_bavail) / static_cast<double>(space.f_blocks);
  const double bytes = static_cast<double>(space.f_bavail) * static_cast<double>(space.f_frsize);
  const bool no_files = space.f_files > 0 && space.f_favail == 0;
  if (share >= kNearlyFullShare && !no_files) return;
  const bool full = no_files || (share < kFullShare && bytes < kFullBytes);
  results.sink().Condition(results.host(), "storage.full"_cause, full ? Weight::kMinor : Weight::kWarning,
                           no_files ? fmt::format("/{}: no free inode", folder)
                                    : fmt::format("/{}: {:.0f} MiB free", folder, bytes / (1 << 20)),
                           0, fmt::format("has {} room in /{}", full ? "no" : "little", folder));
}

}  // namespace

void CheckFileSystems(const CheckOptions& options, Results& results) {
  HostFs fs(options.root);
  const auto until = std::chrono::steady_clock::now() + options.deadline;
  std::map<std::string, std::future<SpaceAnswer>> answers;
  for (const char* const folder : {"", "tmp", "var", "dev/shm"})
    answers.emplace(folder, AskForSpace(fs.Path(folder)));
  CheckMounts(options, fs, until, results);
  bool all_answered = true;
  std::set<unsigned long> seen;
  for (auto& [folder, answer] : answers) {
    all_answered = answer.wait_until(until) == std::future_status::ready && all_answered;
    if (!all_answered) continue;
    if (const auto [failure, space] = answer.get();
        failure == 0 && (space.f_fsid == 0 || seen.insert(space.f_fsid).second))
      JudgeSpace(folder, space, results);
  }
  results.Note(NodeTest::kDiskSpace, all_answered ? TestStatus::kRan : TestStatus::kUnfinished,
               all_answered ? "" : "a local file system did not answer");
}

}  // namespace walkdown::inline check
