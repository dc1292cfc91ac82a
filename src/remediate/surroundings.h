#pragma once

#include "remediate/plan.h"
#include "schedulers/scheduler.h"

// What the pipeline learns from and acts through, beside the scheduler.
namespace walkdown {

// What the telemetry says of a host.
struct HostSighting {
  bool heard = false;
  bool in_maintenance = false;
  std::optional<Time> booted;
  std::set<std::string> groups;  // "leaf leaf03", "rack a7".
};

class Lookout {
 public:
  Lookout() = default;
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;
  virtual ~Lookout() = default;

  // Those that stand now.
  virtual std::vector<NodeFault> Faults() = 0;
  // Those that should have GPU telemetry.
  virtual std::map<std::string, HostSighting> Hosts() = 0;
  // The name under which those two know a scheduler's node.
  virtual std::string HostOf(const std::string& node) = 0;
};

struct TaskState {
  // kLost: it began, and its outcome will never be known.
  enum class Kind : std::uint8_t { kNotStarted, kRunning, kPassed, kFailed, kLost };

  Kind kind = Kind::kNotStarted;
  std::string detail;
};

// Carries out the last of a plan's actions.
class Workshop {
 public:
  Workshop() = default;
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  virtual ~Workshop() = default;

  // Returns where it is.
  virtual Result<std::string> SaveEvidence(const Plan& plan) = 0;
  // However often it is called, the action runs once.
  virtual Result<void> Start(const Plan& plan, const Hook& hook) = 0;
  virtual TaskState Poll(const Plan& plan) = 0;
  // Until then, what befalls the host is our own doing.
  virtual void Excuse(const Plan& plan, Time until) = 0;
};

}  // namespace walkdown
