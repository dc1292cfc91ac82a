// What a job's processes, its launcher and its scheduler say of how it fares.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.h"
#include "model/catalogue/cause_id.h"

namespace walkdown::inline model {

enum class Speaker : std::uint8_t {
  kHost,  // Its kernel, a driver, or a tool or an exporter on it.
  kJob,   // A process of the job, which can print anything.
  kLauncher,
  kScheduler,
};

std::string_view ToString(Speaker speaker);

enum class MessageClass : std::uint8_t {
  kOrigin,    // It states something local.
  kEcho,      // Somebody else stopped.
  kCleanUp,   // The launcher or the runtime tidies up after a failure.
  kHint,      // A warning. It ends nothing, and may explain an error that follows.
  kStart,     // Processes start.
  kProgress,  // A server has answered.
  kReady,     // A server is up.
  kFinish,    // Training is complete.
};
std::string_view ToString(MessageClass kind);

// How far an origin is believed. Of several, the strongest is the cause.
enum class Strength : std::uint8_t {
  kSignal,    // A request to stop. After any error, it is clean-up.
  kWeak,      // It also appears after another process's failure, so an echo voids it.
  kIndirect,  // It says how the process ended, and not why.
  kOutside,   // The scheduler's stated reason.
  kGeneric,   // Any exception or crash.
  kBare,      // Specific, but also what a GPU says after it has failed.
  kSpecific,
  kDecisive,  // Whatever else the job says follows from it.
};

// What would show the cause behind an echo.
enum class Missing : std::uint8_t { kPeerLog, kWorkerLog, kNcclLog, kKernelLog };

struct Exception {
  std::string type;
  std::string place;      // "train.py:39": the last frame outside the installed packages.
  bool uncaught = false;  // PyTorch's hook for uncaught exceptions printed it.
  bool chained = false;   // The process's exception before it led to it.
};

struct Killed {
  int signal = 0;
};

struct Exit {
  int status = 0;
};

// A collective or a transfer that failed.
struct CommError {
  bool timed_out = false;
  Duration waited{};
  std::optional<int> status;  // Of an RDMA work completion.
  std::string peer;           // The address that it was sent to.
  std::string group;          // The process group, as all its members name it.
  std::optional<int> member;  // The rank within that group.
  std::optional<std::int64_t> sequence;
  std::string operation;
  std::optional<std::int64_t> elements;
  std::vector<int> absent;  // The ranks that it says it waited for.
};

struct FailureDetail {
  MessageClass kind = MessageClass::kOrigin;
  Speaker speaker = Speaker::kJob;
  CauseId cause;  // Of an origin or a hint.
  Strength strength = Strength::kSpecific;
  std::string text;       // Its own words.
  std::string predicate;  // What they mean, where the cause's own predicate would say too little.
  Missing missing = Missing::kPeerLog;
  std::optional<int> rank;  // The global one.
  std::optional<int> local_rank;
  std::optional<int> task;  // Of srun or mpirun.
  std::optional<int> pid;
  bool spawned = false;  // Its local rank is the global one if the job has one host.
  std::variant<std::monostate, Exception, Killed, Exit, CommError> how;
  bool is_state = false;  // It is from the scheduler's record, and no line of a log.

  bool IsError() const { return kind <= MessageClass::kCleanUp; }
  // Whether a launcher or a scheduler reports that processes are gone.
  bool IsTerminal() const { return IsError() && speaker >= Speaker::kLauncher; }
  bool IsTimeout() const { return comm() != nullptr && comm()->timed_out; }
  const CommError* comm() const { return std::get_if<CommError>(&how); }
  const Exception* exception() const { return std::get_if<Exception>(&how); }
  const Killed* killed() const { return std::get_if<Killed>(&how); }
};

// From "11", "SIGSEGV" or "Segmentation fault".
std::optional<int> SignalNamed(std::string_view name);

// Classifies the end of a process, as its launcher reports it. A negative status is a signal, and so is a
// shell's 128 + n.
void SetExitStatus(int status, FailureDetail& failure);

}  // namespace walkdown::inline model
