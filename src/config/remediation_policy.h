#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/verdict/verdict.h"

// The `remediation` section of the server's configuration. remediation_fields.cc describes each key.
namespace walkdown::inline config {

// The three repairs are in order of strength.
enum class Action : std::uint8_t { kCollect, kReset, kReboot, kTicket, kLoadTest };
inline constexpr auto kActionNames =
    std::to_array<std::string_view>({"collect", "reset", "reboot", "ticket", "load_test"});
inline constexpr auto kPlaceholders =
    std::to_array<std::string_view>({"{node}", "{gpu}", "{part}", "{cause}", "{plan}", "{evidence}"});

inline std::string_view ToString(Action action) { return kActionNames.at(static_cast<std::size_t>(action)); }

// How walkdown's own hook reaches the node.
enum class HookRoute : std::uint8_t { kScheduler, kSsh };

// A command, a webhook, or walkdown's own.
struct Hook {
  std::vector<std::string> command;
  std::string url;
  std::string token_file;
  std::string ca_file;
  Duration timeout = 30min;
  std::optional<HookRoute> via;
};

struct NodeLimit {
  std::uint64_t nodes = 0;
  double share = 0;

  // The lower of the two. A share allows at least one node, or no small cluster could be served.
  std::size_t Of(std::size_t total) const {
    return std::clamp<std::size_t>(static_cast<std::size_t>(share * static_cast<double>(total) + 1e-9), 1,
                                   nodes);
  }
};

struct NodeLimits {
  NodeLimit cap;   // Out of service at once, whoever took them out.
  NodeLimit rate;  // Taken out by us within `rate_window`.
};

struct SchedulerSettings {
  enum class Kind : std::uint8_t { kNone, kKubernetes, kSlurm, kBoth };
  static constexpr auto kNames = std::to_array<std::string_view>({"none", "kubernetes", "slurm", "both"});

  Kind kind = Kind::kNone;
  std::string kubeconfig;  // Without one, the pod's service account.
  std::string context;
  std::string rack_label;
  std::vector<std::string> low_priority;  // Priority classes, or partitions and QOS.

  bool operator==(const SchedulerSettings&) const = default;
};

// What walkdown's own hooks start on a node.
struct NodeProgram {
  std::string path;   // By default, the path that this program has here, or the image's own.
  std::string image;  // These three are for Kubernetes.
  std::string space;
  std::string runtime_class;
};

struct RemediationPolicy {
  SchedulerSettings scheduler;
  Duration interval = 10s;
  Confidence confidence = Confidence::kLikely;
  double coverage = 0.9;
  // Two scrapes, in which the other ports of a switch, or the real culprit, can show themselves.
  Duration gather = 30s;
  Duration plan_expiry = 1h;
  std::set<std::string> approve;  // Of cordon, evict and repair.

  NodeLimits fleet{{50, 0.1}, {10, 0.05}};
  NodeLimits group{{4, 0.25}, {2, 0.25}};
  Duration rate_window = 1h;
  std::map<std::string, std::string> racks;  // By host.

  std::optional<Duration> evict_after;  // Without it, jobs finish.

  std::map<Action, Hook> hooks{{Action::kLoadTest, {.via = HookRoute::kScheduler}}};
  NodeProgram on_node;
  Duration load = 10min;  // Of our own load test.
  std::uint64_t attempts = 2;
  std::uint64_t repeat_offender = 3;
  Duration memory = std::chrono::days(30);
  Duration recovery = 30min;
  Duration settle = 10min;
};

}  // namespace walkdown::inline config
