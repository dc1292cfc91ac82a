#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/remediation_policy.h"
#include "net/http_client.h"
#include "process/command.h"

namespace walkdown::inline schedulers {

struct SchedulerNode {
  std::string name;
  std::string identity;  // Changes when the machine is replaced. It may be empty, as may `boot`.
  std::string boot;
  std::string version;  // A write fails unless the node is still at this one.
  std::string rack;
  bool has_gpus = false;
  bool ready = true;
  bool held = false;     // Cordoned or drained, by anyone.
  bool foreign = false;  // Someone else holds it, whatever the note says.
  std::string note;      // The reason of the hold. Ours may outlast it.
  bool of_slurm = false;

  bool IsHeldUnder(std::string_view mark) const { return held && !foreign && note.starts_with(mark); }
};

// A pod or a job.
struct NodeWork {
  std::string name;
  std::string identity;
  bool low_priority = false;
  bool leaving = false;
  bool requeues = true;  // Otherwise the scheduler can only cancel it.
  bool of_slurm = false;
};

// For one thread at a time. A write that fails may have happened all the same.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual Result<std::vector<SchedulerNode>> Nodes() = 0;
  virtual Result<SchedulerNode> Find(const std::string& name) = 0;
  // Without what runs on every node.
  virtual Result<std::vector<NodeWork>> WorkOn(const std::string& name) = 0;

  virtual Result<void> Cordon(const SchedulerNode& node, const std::string& note) = 0;
  virtual Result<void> Uncordon(const SchedulerNode& node) = 0;
  // Takes away what is ours of a hold that someone else has taken over, and leaves theirs.
  virtual Result<void> HandOver(const SchedulerNode& /*node*/) { return {}; }
  // False while a disruption budget forbids it.
  virtual Result<bool> Evict(const NodeWork& workload) = 0;
};

Result<std::unique_ptr<Scheduler>> ConnectKubernetes(const SchedulerSettings& settings);
std::unique_ptr<Scheduler> KubernetesBehind(HttpSend send, const SchedulerSettings& settings);

// Runs scontrol, squeue and scancel, from the PATH.
std::unique_ptr<Scheduler> ConnectSlurm(const SchedulerSettings& settings, CommandRunner run = RunCommand);

// A node that both have under one name is listed twice, and is never acted on. While either is down, so is
// this.
std::unique_ptr<Scheduler> BothSchedulers(std::unique_ptr<Scheduler> kubernetes,
                                          std::unique_ptr<Scheduler> slurm);

}  // namespace walkdown::inline schedulers
