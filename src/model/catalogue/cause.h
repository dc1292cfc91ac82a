// All that is known of one cause. Each rule defines the causes that it judges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "model/catalogue/cause_id.h"
#include "model/observations/node_tests.h"

namespace walkdown::inline model {

enum class Owner : std::uint8_t { kHardware, kNetwork, kStorage, kPlatform, kJob, kUnknown };
std::string_view ToString(Owner owner);

// Whether a root cause takes the host of its part out of service. A part without a host drains nothing.
// Either way, that takes a confidence of `likely`. kAlways is for a cause that is always a fault of the part.
enum class Drain : std::uint8_t { kNever, kIfItMayBeHardware, kAlways };

// What running the job again, unchanged, would do.
enum class Rerun : std::uint8_t { kHelps, kHelpsElsewhere, kFailsAgain, kMayHelp };
std::string_view ToString(Rerun rerun);

// The kind of data that mostly shows a cause.
enum class Telemetry : std::uint8_t {
  kJobLog,
  kStepFigures,
  kNcclLog,
  kRankTimings,
  kKernelLog,
  kGpuMetrics,
  kHostMetrics,
  kNetworkCounters,
};
// "the hosts' kernel logs"
std::string_view ToString(Telemetry telemetry);

struct CauseTexts {
  std::string predicate;  // Follows the part's name in a summary.
  std::string needs;      // The data without which the cause cannot be checked.
  std::string confirm;
  std::string action;
};

// A line to add somewhere, so that a cause can be detected.
struct Need {
  std::string_view where;
  std::string_view line;
};

enum class Repair : std::uint8_t { kTicket, kReset, kReboot };
// kAfterTheJob is for a part that still works, whose job is worth more than a quick repair.
enum class Urgency : std::uint8_t { kAfterTheJob, kAtOnce };

struct Remedy {
  std::string fault_class = "other";  // As a remediation policy names it.
  Repair repair = Repair::kTicket;
  Urgency urgency = Urgency::kAfterTheJob;
};

// kPartWorks is for a fault that leaves its part broken after its last sign.
enum class EndsWhen : std::uint8_t { kSignsStop, kPartWorks };

struct Recovery {
  EndsWhen when = EndsWhen::kSignsStop;
  std::optional<Duration> quiet;     // How long its signs must have stopped. By default, a few samples.
  CauseId same_incident_as;          // Better evidence turns one of the two into the other,
  bool never_revised_to_it = false;  // or only that one into this.
};

// What several causes have in common. Explanations and the server name these where they can, so that a new
// cause takes its place by joining a class.
enum class CauseClass : std::uint8_t {
  kKillsProcess,
  kFailedPart,  // A GPU or a host failed under the job, which may then print any error.
  kGpuFailure,
  kCutsTraffic,
  kDropsPackets,
  kSlowsOneRank,
  kSlowsWholeHost,
  kSlowsNvlink,
  kLateRank,         // Found from timings alone, and so dated only roughly.
  kLastResort,       // Named only while no part explains it.
  kFollowsPowerOff,  // A host that is switched off shows it too.
  kOutsideEnding,    // A scheduler or a person ended the job, and nothing broke.
};

// How a cause slows a job, and so what else must be seen. Those that kill or hang one are the classes
// kKillsProcess and kCutsTraffic.
enum class Mechanism : std::uint8_t {
  kNone,
  kComputation,   // Its GPU computes for longer, and the others wait.
  kNvlink,        // Transfers inside its host take longer, and every GPU waits.
  kNetwork,       // Transfers between hosts take longer, and every GPU waits.
  kStarvesInput,  // Its host's GPUs go idle, and the others wait.
  kEveryRank,     // Every GPU computes for longer, and none waits.
};

// How far an explanation holds.
enum class Reach : std::uint8_t {
  kPart,          // The same part, its link, or the rank on it.
  kDevice,        // The same host or switch.
  kDeviceAtOnce,  // The same, and starting at the same moment.
  kNextHop,       // The same port, or the switch that the port feeds.
  kWholeJob,      // Anywhere in the job, if the deeper cause is a root cause. With no job, the same host.
  kLaterInJob,    // The same, and not before the deeper cause.
  kAtOnce,        // Anywhere, starting at the same moment.
  kAnywhere,
};

using CauseOrClass = std::variant<CauseId, CauseClass>;

struct Explanation {
  Reach reach{};
  std::vector<CauseOrClass> causes;
};

// Which part answers for a cause that a job's log shows.
enum class Locus : std::uint8_t {
  kRank,  // The rank, if only one has it.
  kJob,
  kHost,         // The one that the message is about.
  kHostIfAlone,  // The host, if the job's others do not have it.
  kGpu,          // The rank's.
  kPeerLink,     // That of the peer that did not answer.
};

// The run of `walkdown check` that would show the cause again.
struct Retest {
  CheckLevel level = CheckLevel::kDefault;
  bool between_hosts = false;
};

struct CauseSpec {
  CauseId id;
  CauseTexts texts;
  Owner owner = Owner::kUnknown;
  Drain drain = Drain::kNever;
  Rerun rerun = Rerun::kMayHelp;
  Telemetry shown_by = Telemetry::kJobLog;
  Locus locus = Locus::kRank;
  std::vector<Need> needs;
  std::vector<CauseClass> classes;
  Mechanism slows = Mechanism::kNone;
  Remedy remedy;
  Recovery recovery;
  // Either of two causes may declare that one is a consequence of the other.
  std::vector<Explanation> follows_from;
  std::vector<Explanation> explains;
  std::optional<Retest> retest;

  bool Is(CauseClass kind) const;
  bool IsAmong(const std::vector<CauseOrClass>& causes) const;
};

}  // namespace walkdown::inline model
