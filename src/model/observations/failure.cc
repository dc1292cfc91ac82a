#include "model/observations/failure.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

struct FatalSignal {
  int number;  // As Linux has it on x86 and Arm, wherever the log is read.
  std::string_view name;
  std::string_view description;  // As strsignal gives it, in lower case.
  std::string_view cause;        // Empty for one that launchers send to clean up.
  std::string_view meaning;
};

constexpr auto kFatalSignals = std::to_array<FatalSignal>({
    {1, "SIGHUP", "hangup"},
    {2, "SIGINT", "interrupt"},
    {3, "SIGQUIT", "quit"},
    {4, "SIGILL", "illegal instruction", "job.crash", "an illegal instruction"},
    {5, "SIGTRAP", "trace/breakpoint trap", "job.crash", "a trap"},
    {6, "SIGABRT", "aborted", "job.crash", "an abort"},
    {7, "SIGBUS", "bus error", "job.crash", "a bus error, which often means that /dev/shm is full"},
    {8, "SIGFPE", "floating point exception", "job.crash", "an arithmetic fault"},
    {9, "SIGKILL", "killed", "host.oom", "which usually means that host memory ran out"},
    {11, "SIGSEGV", "segmentation fault", "job.crash", "a segmentation fault"},
    {13, "SIGPIPE", "broken pipe"},
    {15, "SIGTERM", "terminated"},
});

const FatalSignal* FindSignal(int number) {
  const auto* const found = std::ranges::find(kFatalSignals, number, &FatalSignal::number);
  return found == kFatalSignals.end() ? nullptr : found;
}

}  // namespace

std::string_view ToString(MessageClass kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"origin", "echo", "cleanup", "hint", "start", "progress", "ready", "finish"});
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view ToString(Speaker speaker) {
  constexpr auto kNames = std::to_array<std::string_view>({"host", "job", "launcher", "scheduler"});
  return kNames.at(static_cast<std::size_t>(speaker));
}

std::optional<int> SignalNamed(std::string_view name) {
  const std::string lower = Lower(name);
  const auto* const found = std::ranges::find_if(kFatalSignals, [&](const FatalSignal& one) {
    return name == one.name || lower.starts_with(one.description);
  });
  return found == kFatalSignals.end() ? ParseInt(name) : found->number;
}

void SetExitStatus(int status, FailureDetail& failure) {
  // A shell reports 128 + n. A launcher in Python exits with -n, which its parent sees as 256 - n.
  status = std::clamp(status, -255, 255);
  int signal = -status;
  if (status > 128) signal = status < 192 ? status - 128 : 256 - status;
  const FatalSignal* const known = FindSignal(signal);
  failure.kind = MessageClass::kCleanUp;
  // Programs exit with -1 and -2 of their own accord.
  if (status >= 0 && (known == nullptr || status > 252)) {
    failure.how = Exit{status};
    return;
  }
  failure.how = Killed{signal};
  if (known == nullptr || known->cause.empty()) return;
  failure.kind = MessageClass::kOrigin;
  failure.cause = CauseId(known->cause);
  failure.strength = Strength::kIndirect;
  failure.predicate = "died of " + std::string(known->name) + ", " + std::string(known->meaning);
}

}  // namespace walkdown::inline model
