// What sources report and the engine reads in the same shape, apart from part and time.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/catalogue/xid.h"
#include "model/observations/failure.h"

namespace walkdown::inline model {

enum class Basis : std::uint8_t { kObserved, kDeclared, kInferred };
std::string_view ToString(Basis basis);

enum class EventKind : std::uint8_t {  // NOLINT(cert-int09-c,readability-enum-initial-value)
  kBoot,
  kXid,
  kSxid,
  kGpuUnreachable,
  kPcieError,
  kLinkDown,
  kLinkUp,
  kDiskError,
  kOomKill,
  kCheckpoint,
  // 10 to 14 are taken by stored data: see formats/stream/version_1.h.
  kFabricError = 15,  // Fabric Manager, or a GPU's own view of the NVLink fabric.
  kProbeHung,         // The GPU vendor's tool did not answer.
  kRankBehind,        // It has launched fewer collectives than the rest of its communicator.
  kRankMissing,       // It does not answer NCCL's own health check.
  kStackWaiting,      // Its Python stack ends in a collective or a wait for the GPU.
  kStackElsewhere,
  kShutdown,     // The host was told to reboot or power off.
  kFabricReady,  // Fabric Manager has started, which puts right the starts that failed.
  kCondition,    // A message or a tool's output says how a part is, with a cause and a weight.
  kLogEnd,  // The last line of a kernel log in a file. Its weight is kClear if the log can rule faults out.
};
std::string_view ToString(EventKind kind);

// How much one condition shows.
enum class Weight : std::uint8_t {
  kProof,    // Alone, it shows that the part has the fault.
  kMinor,    // The same, but it is no reason to take the host out of service.
  kSymptom,  // Something is wrong, and it does not say which part is at fault.
  kWarning,  // It is real, and harms no job yet.
  kClear,    // The part was tested for the cause, and passed.
  kOver,     // The part has recovered from the earlier conditions of this cause and this peer.
};

struct EventDetail {
  EventKind kind = EventKind::kBoot;
  std::optional<int> code;  // An Xid or an SXid, or the step of a checkpoint.
  FaultClass fault = FaultClass::kUnknown;
  std::optional<int> link;  // The NVLink that an Xid names.
  std::optional<int> pid;
  Duration waited{};               // For a tool that did not answer.
  std::optional<Duration> uptime;  // Orders one host's events when the date is unknown.
  bool before_reboot = false;      // The log goes on into a later boot.
  std::string peer;                // For a condition, which of the part's servers it is about.
  std::string text;
  std::optional<Speaker> said_by;  // Unset when only the rest of its source can tell.
  std::uint32_t log_start = 0;     // For a boot, the first line of the kernel log that it stands in.
  CauseId cause;                   // Of a condition, as are the next two.
  Weight weight = Weight::kProof;
  std::string predicate;     // It follows the part's name, in place of its cause's.
  Duration age{};            // How long before the last line of its log it stands. Resolve sets it.
  bool saves_state = false;  // For a checkpoint. Else the pause may be an evaluation's.

  // Whether it says that all is well, so that nobody need look.
  bool IsHarmless() const {
    return kind == EventKind::kCheckpoint || kind == EventKind::kShutdown || kind == EventKind::kLogEnd ||
           fault == FaultClass::kRoutine || weight >= Weight::kClear;
  }
  // Whether it is the kind that a kernel, a driver or a host's tool reports.
  bool IsOfHost() const {
    return kind != EventKind::kCheckpoint &&
           (kind < EventKind::kRankBehind || kind > EventKind::kStackElsewhere);
  }
};

// Stands for NaN and infinity, which no stored number may be.
inline constexpr double kNotFinite = std::numeric_limits<double>::max();

struct StepDetail {
  std::int64_t number = 0;
  Duration duration{};  // Zero when the log does not tell.
  std::optional<int> batch_size;
  std::optional<double> loss;
  std::optional<double> gradient_norm;
  std::optional<double> loss_scale;
  std::optional<double> tflops;  // For each GPU.
  std::optional<double> mfu;
  bool last = false;     // Of the whole training.
  bool counted = false;  // The log gives no number, so this counts its lines.
};

// One rank's record of one collective operation.
struct CollectiveDetail {
  std::uint64_t communicator = 0;
  std::uint64_t operation = 0;  // Equal on all ranks that took part.
  int member = 0;               // The rank within the communicator.
  int members = 0;
  int hosts = 0;
  std::int64_t message_bytes = 0;
  Duration duration{};
  std::optional<std::int64_t>
      traced_step;  // Set by a profiler's trace, which has every operation and no hosts.
};

// What one rank did in one step, apart from communicating.
struct WorkDetail {
  std::int64_t step = 0;
  int stage = 0;
  Duration compute{};
  Duration paused{};  // Garbage collection and data loading.
  // Only a profiler's trace gives the rest.
  Duration length{};                        // Of the whole step.
  std::uint32_t kernels = 0;                // With none, `compute` is the host's operators.
  std::map<std::string, Duration> longest;  // The kernels or operators that took most of `compute`.

  bool IsTraced() const { return length > 0s; }
};

// One rank's state in one process group, from its flight recorder.
struct GroupState {
  std::vector<int> ranks;
  std::optional<int> local_id;           // The key of its status, which differs between ranks.
  std::optional<std::int64_t> enqueued;  // The newest collective among the entries.
  std::optional<std::int64_t> pending;   // The newest one that has not finished.
  std::string pending_name;
  std::vector<int> pending_peers;  // Global ranks with which a send or receive has not finished.
};

struct GroupProgress {
  std::int64_t enqueued = 0;
  std::int64_t completed = 0;
};

struct RecorderDetail {
  int rank = 0;
  std::map<std::string, GroupState> groups;
  std::map<int, GroupProgress> progress;  // By local id.
};

// One row of nccl-tests.
struct BenchmarkDetail {
  std::int64_t message_bytes = 0;
  double bus_bytes_per_second = 0;
};

inline constexpr std::uint16_t kRocePort = 4791;

// The headers of a sampled or dropped packet.
struct PacketKey {
  std::string source_ip;
  std::string destination_ip;
  std::uint16_t destination_port = 0;
  std::optional<std::uint32_t> queue_pair;  // At the destination. Set for RoCEv2 only.
  std::uint8_t dscp = 0;

  auto operator<=>(const PacketKey&) const = default;
};

// What one TCP connection of a job sent in a stretch of time, which ends at its stamp.
struct RetransmissionDetail {
  PacketKey packet;
  Duration over{};
  std::uint32_t segments = 0;
  std::uint32_t retransmits = 0;
};

enum class SourceStatus : std::uint8_t { kRead, kPartial, kUnrecognised, kRefused };
std::string_view ToString(SourceStatus status);

struct Problem {
  std::uint32_t line = 0;  // 0 when the input has no lines.
  std::string message;
};

struct Counts {
  std::uint64_t series = 0;
  std::uint64_t samples = 0;
  std::uint64_t steps = 0;
  std::uint64_t collectives = 0;
  std::uint64_t flow_samples = 0;
  std::uint64_t counter_samples = 0;
  std::uint64_t drop_samples = 0;
  std::uint64_t flow_records = 0;
  std::uint64_t unknown_records = 0;  // Written by a newer walkdown, and skipped.

  Counts& operator+=(const Counts& other);
};

// The first line on which one of the site's rules matched.
struct RuleUse {
  std::string name;
  std::uint32_t line = 0;
};

struct SourceReport {
  std::string path;
  std::vector<std::string> formats;
  SourceStatus status = SourceStatus::kUnrecognised;
  std::vector<Problem> problems;
  bool queried = false;  // It is a server's answer, and its path is the query.
  // For a server's answer, a line is one series, and this is a query for each.
  std::vector<std::string> queries;
  bool is_text = false;
  bool cut_short = false;  // It is known to end before what it records did.
  std::vector<RuleUse> rules;
};

}  // namespace walkdown::inline model
