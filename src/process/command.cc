#include "process/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <thread>
#include <tuple>

#include "base/result.h"
#include "base/text.h"
#include "process/child_guard.h"

namespace walkdown::inline process {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t kMostOutputBytes = std::size_t{512} << 20U;

class Pipe {
 public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) ends_ = {-1, -1};
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    ::close(ends_[0]);
    CloseWriter();
  }

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void CloseWriter() { ::close(std::exchange(ends_[1], -1)); }

 private:
  std::array<int, 2> ends_{};
};

// ethtool and lspci are in sbin, which is not on a user's PATH.
std::optional<std::string> FindProgram(const std::string& name) {
  if (name.starts_with('/')) return ::access(name.c_str(), X_OK) == 0 ? std::optional(name) : std::nullopt;
  const char* const path = std::getenv("PATH");
  const std::string folders = fmt::format("{}:/usr/sbin:/sbin", path == nullptr ? "/usr/bin:/bin" : path);
  for (const std::string_view folder : Split(folders, ':')) {
    std::string program = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && ::access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// A parent that ignores SIGCHLD passes that on. The kernel then discards each child's exit status, and a
// failure would read as a success.
void KeepExitStatuses() {
  struct sigaction current{};
  if (::sigaction(SIGCHLD, nullptr, &current) == 0 && current.sa_handler == SIG_IGN)
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
}

Result<pid_t> Spawn(const std::string& program, std::vector<std::string> arguments, const Pipe& out,
                    const Pipe& errors) {
  std::vector<std::string> environment{"LC_ALL=C"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LC_ALL=")) environment.emplace_back(*entry);
  }
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.writer(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.writer(), STDERR_FILENO);
  // A child that outlived a server would keep its listening socket.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_init(&attributes);
  // A service holds signals back from its threads, and the child would inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  KeepExitStatuses();
  pid_t pid = 0;
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, Pointers(arguments).data(),
                                  Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) return Failure(ErrorKind::kUnreadable, std::generic_category().message(failure));
  return pid;
}

// Until both are closed, or the deadline.
std::array<std::string, 2> Drain(const Pipe& out, const Pipe& errors, Steady::time_point deadline) {
  std::array<pollfd, 2> open{
      {{.fd = out.reader(), .events = POLLIN}, {.fd = errors.reader(), .events = POLLIN}}};
  std::array<std::string, 2> texts;
  std::array<char, 65536> block{};
  while ((open[0].fd >= 0 || open[1].fd >= 0) && Steady::now() < deadline) {
    constexpr int kPollMilliseconds = 50;
    if (::poll(open.data(), open.size(), kPollMilliseconds) <= 0) continue;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (open.at(i).revents == 0) continue;
      const ssize_t size = ::read(open.at(i).fd, block.data(), block.size());
      if (size <= 0) open.at(i).fd = -1;
      if (size > 0 && texts.at(i).size() < kMostOutputBytes)
        texts.at(i).append(block.data(), static_cast<std::size_t>(size));
    }
  }
  return texts;
}

std::optional<int> WaitUntil(pid_t pid, Steady::time_point deadline) {
  int status = 0;
  while (::waitpid(pid, &status, WNOHANG) == 0) {
    if (Steady::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(2ms);
  }
  return status;
}

}  // namespace

bool IsInstalled(const std::string& program) { return FindProgram(program).has_value(); }

bool HasDied(int stuck_pid) { return ::waitpid(stuck_pid, nullptr, WNOHANG) != 0; }

CommandResult RunCommand(const std::vector<std::string>& arguments, Duration deadline) {
  CommandResult result{.probe = {.command = Join(arguments, " ")}};
  const auto ended = [&](ProbeStatus status, std::string detail) {
    result.probe.status = status;
    result.probe.detail = std::move(detail);
    return result;
  };
  const std::optional<std::string> program = FindProgram(arguments.front());
  if (!program) return ended(ProbeStatus::kAbsent, "is not installed");
  Pipe out;
  Pipe errors;
  const Steady::time_point until = Steady::now() + deadline;
  const Result<pid_t> pid = Spawn(*program, arguments, out, errors);
  if (!pid) return ended(ProbeStatus::kFailed, "could not be started: " + pid.error().message);
  const ChildGuard::Entry guarded(*pid);
  out.CloseWriter();
  errors.CloseWriter();
  auto [output, complaint] = Drain(out, errors, until);
  result.output = std::move(output);
  result.errors = complaint;
  const std::optional<int> status = WaitUntil(*pid, until);
  if (!status) {
    // dcgmi and srun end their work elsewhere only when they are asked.
    ::kill(-*pid, SIGTERM);
    const bool died = WaitUntil(*pid, Steady::now() + 300ms).has_value();
    ::kill(-*pid, SIGKILL);
    if (!died && !WaitUntil(*pid, Steady::now() + 200ms)) result.stuck_pid = *pid;
    return ended(ProbeStatus::kHung, "did not finish within " + FormatDuration(deadline));
  }
  // Its children have held its output open until now.
  if (Steady::now() >= until) ::kill(-*pid, SIGKILL);
  if (WIFEXITED(*status)) result.exit_status = WEXITSTATUS(*status);
  if (*status == 0) return result;
  const std::string reason = Excerpt(Before(Trim(complaint.empty() ? result.output : complaint), "\n"), 200);
  // chroot's words for a program that the host lacks.
  if (reason.starts_with("chroot: failed to run command") && reason.ends_with("No such file or directory"))
    return ended(ProbeStatus::kAbsent, "is not installed");
  const bool unsupported = ContainsAny(reason, {"not supported", "no stats available"});
  return ended(unsupported ? ProbeStatus::kAbsent : ProbeStatus::kFailed,
               reason.empty() ? "failed" : "failed: " + reason);
}

}  // namespace walkdown::inline process
