#pragma once

#include "remediate/plan.h"
#include "schedulers/scheduler.h"

// What the pipeline learns from and acts through, beside the scheduler.
namespace walkdown::inline remediate {

// What the telemetry says of a host.
struct HostSighting {
  bool heard = false;
  bool in_maintenance = false;
  std::optional<Time> booted;
  std::set<std::string> groups;  // "leaf leaf03", "rack a7".
};

class FaultSource {
 public:
  FaultSource() = default;
  FaultSource(const FaultSource&) = delete;
  FaultSource& operator=(const FaultSource&) = delete;
  virtual ~FaultSource() = default;

  // Those that stand now.
  virtual std::vector<NodeFault> Faults() = 0;
  // Those that should have GPU telemetry.
  virtual std::map<std::string, HostSighting> Hosts() = 0;
  // The name under which those two know a scheduler's node.
  virtual std::string HostOf(const std::string& node) = 0;
};

struct TaskState {
  // kLost: it began, and its outcome will never be known. kInconclusive: our own load test found no fault,
  // and could not pass the node.
  enum class Kind : std::uint8_t { kNotStarted, kRunning, kPassed, kFailed, kLost, kInconclusive };

  Kind kind = Kind::kNotStarted;
  std::string detail;
};

// Carries out the last of a plan's actions.
class RepairRunner {
 public:
  RepairRunner() = default;
  RepairRunner(const RepairRunner&) = delete;
  RepairRunner& operator=(const RepairRunner&) = delete;
  virtual ~RepairRunner() = default;

  // Returns where it is.
  virtual Result<std::string> SaveEvidence(const Plan& plan) = 0;
  // However often it is called, the action runs once.
  virtual Result<void> Start(const Plan& plan, const Hook& hook) = 0;
  virtual TaskState Poll(const Plan& plan) = 0;
  // Until then, what befalls the host is our own doing.
  virtual void Excuse(const Plan& plan, Time until) = 0;
};

}  // namespace walkdown::inline remediate
