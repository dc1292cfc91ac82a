#include "runs/record/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "base/host_fs.h"
#include "base/text.h"
#include "collect/collector.h"
#include "runs/record/group_watch.h"
#include "runs/record/output_copy.h"

namespace walkdown::inline runs {
namespace {

constexpr std::array kForwarded{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
constexpr Duration kReadyPatience = 2s;

volatile std::sig_atomic_t command_pid = 0;
std::atomic<GroupWatch*> group_watch = nullptr;

// A handler, since the supervisor may be blocked in a write. What was sent to the whole group, as a
// terminal's signals are, has reached the command already, unless that has left the group.
void Forward(int signal) {
  const int saved = errno;
  if (GroupWatch* const watch = group_watch; watch != nullptr && command_pid > 0) {
    const bool reached = watch->AlsoGot(signal) && ::getpgid(command_pid) == ::getpgrp();
    if (!reached) ::kill(command_pid, signal);
  }
  errno = saved;
}

void Say(std::string_view text) { WriteAll(STDERR_FILENO, fmt::format("walkdown: {}\n", Printable(text))); }

// Until its end, or the deadline. False at the deadline.
bool ReadAll(const Descriptor& pipe, Duration patience, std::string& into) {
  const Duration deadline = SteadyTime() + patience;
  for (std::array<char, 4096> buffer{}; SteadyTime() < deadline;) {
    pollfd waiting{*pipe, POLLIN};
    if (::poll(&waiting, 1, static_cast<int>((deadline - SteadyTime()) / 1ms) + 1) <= 0) continue;
    const ssize_t size = ::read(*pipe, buffer.data(), buffer.size());
    if (size == 0) return true;
    if (size > 0) into.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return false;
}

// It waits for the recorder's variables, so that its first instruction is already watched.
[[noreturn]] void BecomeCommand(const std::vector<std::string>& command, const Descriptor& ready,
                                pid_t supervisor) {
  // Without a wrapper, `kill -9` would have ended it.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) std::_Exit(1);
  std::string variables;
  ReadAll(ready, kReadyPatience, variables);
  for (const std::string_view entry : Split(variables, '\0')) {
    if (!entry.empty())
      ::setenv(std::string(Before(entry, "=")).c_str(), std::string(After(entry, "=")).c_str(),
               1);  // NOLINT(concurrency-mt-unsafe)
  }
  RunBare(command);
}

// It leaves the job's process group, so that it can close the run when that whole group is killed.
[[noreturn]] void BecomeRecorder(const Supervision& supervision, RecorderLine line) {
  ::setsid();
  const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (*nothing >= 0) ::dup2(*nothing, stream);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
  supervision.record(std::move(line));
  std::_Exit(0);
}

// The kernel forgets how long a thread waited once it has been reaped.
CommandEnd Reap(pid_t pid, Duration began) {
  CommandEnd ending{.seconds = Seconds(SteadyTime() - began)};
  const std::string times = HostFs("/").Text(fmt::format("proc/{}/schedstat", pid));
  if (const std::vector<std::string_view> cells = Words(times); cells.size() == 3) {
    ending.first_thread_cpu_seconds = ParseDouble(cells[0]).value_or(0) / 1e9;
    ending.cpu_wait_seconds = ParseDouble(cells[1]).value_or(0) / 1e9;
  }
  command_pid = 0;
  rusage used{};
  while (::wait4(pid, &ending.wait_status, 0, &used) < 0 && errno == EINTR) continue;
  for (const timeval& time : {used.ru_utime, used.ru_stime})
    ending.cpu_seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  ending.io_bytes = 512 * static_cast<double>(used.ru_inblock + used.ru_oublock);
  return ending;
}

bool HasEnded(pid_t pid) {
  siginfo_t about{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &about, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         about.si_pid == pid;
}

[[noreturn]] void EndLike(int wait_status) {
  if (!WIFSIGNALED(wait_status)) std::_Exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  ::prctl(PR_SET_DUMPABLE, 0);
  std::ignore = std::signal(signal, SIG_DFL);
  sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);  // NOLINT(concurrency-mt-unsafe)
  std::ignore = std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace

void RunBare(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());
  const int failure = errno;
  Say(fmt::format("cannot run {}: {}", command.front(), std::generic_category().message(failure)));
  std::_Exit(failure == ENOENT ? 127 : 126);
}

void Supervise(const Supervision& supervision) {
  Pipe ready;
  Pipe ending;
  Pipe remarks;
  Pipe started;  // It closes at the command's exec.
  OutputCopy output(supervision.log);
  // Signals wait until there is a command to pass them to.
  sigset_t held{};
  sigset_t inherited{};
  for (const int signal : kForwarded) sigaddset(&held, signal);
  sigaddset(&held, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &held, &inherited);  // NOLINT(concurrency-mt-unsafe)
  const auto restore_mask = [&] {
    ::sigprocmask(SIG_SETMASK, &inherited, nullptr);
  };  // NOLINT(concurrency-mt-unsafe)
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t supervisor = ::getpid();
  const pid_t pid = ready && ending && remarks && started ? ::fork() : -1;
  if (pid <= 0) {
    std::ignore = std::signal(SIGCHLD, on_child);
    restore_mask();
    if (pid < 0) RunBare(supervision.command);
    ready.write = Descriptor();
    output.Redirect();
    BecomeCommand(supervision.command, ready.read, supervisor);
  }
  started.write = Descriptor();
  output.CloseCommandEnds();
  const pid_t recorder = ::fork();
  if (recorder == 0) {
    ending.write = Descriptor();
    output.CloseAll();
    BecomeRecorder(supervision,
                   {pid, std::move(ready.write), std::move(ending.read), std::move(remarks.write)});
  }
  ready.write = Descriptor();
  ending.read = Descriptor();
  remarks.write = Descriptor();

  // It starts after the command, so that it gets no signal that the command did not.
  std::optional<GroupWatch> watch(std::in_place);
  group_watch = &*watch;
  command_pid = pid;
  struct sigaction forward{};
  forward.sa_handler = Forward;
  forward.sa_mask = held;
  for (const int signal : kForwarded) ::sigaction(signal, &forward, nullptr);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
  sigset_t children{};
  sigaddset(&children, SIGCHLD);
  ::sigprocmask(SIG_SETMASK, &children, nullptr);  // NOLINT(concurrency-mt-unsafe)
  const Descriptor child_changed(::signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));

  std::string said;
  ReadAll(started.read, 2 * kReadyPatience, said);
  const Duration began = SteadyTime();
  for (signalfd_siginfo taken{}; !HasEnded(pid); std::ignore = ::read(*child_changed, &taken, sizeof taken))
    output.CopyUntil(child_changed);
  const CommandEnd ended = Reap(pid, began);
  group_watch = nullptr;
  watch.reset();
  output.Finish();

  WriteAll(*ending.write, {reinterpret_cast<const char*>(&ended), sizeof ended});

  if (!ReadAll(remarks.read, supervision.patience, said)) {
    if (recorder > 0) ::kill(recorder, SIGKILL);
    said += "the recorder did not finish in time, so the run may be incomplete\n";
  } else if (!said.ends_with('\0')) {
    said += "the recorder has died, so the run is incomplete\n";
  }
  std::erase(said, '\0');
  for (const std::string_view line : Split(said, '\n')) {
    if (!line.empty()) Say(line);
  }
  EndLike(ended.wait_status);
}

}  // namespace walkdown::inline runs
