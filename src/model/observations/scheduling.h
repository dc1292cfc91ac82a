#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What Slurm and Kubernetes know of the fleet.
namespace walkdown::inline model {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
};

struct NodeDetail {
  std::optional<bool> has_gpus;
  std::string state;  // The scheduler's words, for a node that is not in service.
  std::map<std::string, std::string> labels;
  std::vector<Taint> taints;
};

// An empty key or effect matches any.
struct Toleration : Taint {
  bool any_value = false;
};

struct LabelRequirement {
  std::string key;
  std::string operation;  // In, NotIn, Exists, DoesNotExist, Gt or Lt.
  std::vector<std::string> values;
};

struct DaemonSet {
  std::string name;  // With its namespace.
  std::vector<Toleration> tolerations;
  std::vector<LabelRequirement> selector;
  std::vector<std::vector<LabelRequirement>> affinity;  // A node must meet all of one of these.
};

struct DaemonPod {
  std::string daemon_set;
  std::string trouble;  // Empty while it runs.
};

enum class Ending : std::uint8_t {
  kNone,  // It still runs, or nothing says.
  kCompleted,
  kFailed,
  kTimeLimit,
  kPreempted,
  kRequeued,
  kCancelled,
  kOutOfMemory,
  kNodeFailure,
};
// From a job's state as Slurm spells it, in full or abbreviated.
Ending EndingNamed(std::string_view state);

// What a scheduler's accounting says of a run, besides its state, times and hosts. Any of it may be unknown.
struct Accounting {
  std::string name;
  std::string user;
  std::string account;
  std::string partition;
  std::optional<int> gpus;
  std::optional<Duration> elapsed;
  std::string log;  // The path of its output.
};

// The sum of those that are known. It never overflows.
std::optional<int> AddGpus(std::optional<int> some, std::optional<int> more);

// The job or deployment that a controller named this pod after: "llama" for "llama-worker-3".
std::string OwnerOfPod(std::string_view pod);

// "4471" for Slurm's default name of a log, slurm-4471.out. Empty for any other.
std::string JobInLogName(std::string_view path);

// Why Kubernetes puts no pod of the DaemonSet on the node, in words. Empty when it does.
std::optional<std::string> WhyNotScheduled(const DaemonSet& daemon_set, const NodeDetail& node);

}  // namespace walkdown::inline model
