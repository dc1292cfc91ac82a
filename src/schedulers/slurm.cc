#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"
#include "schedulers/slurm_commands.h"

namespace walkdown::inline schedulers {
namespace {

//     4471_3  RUNNING  1  1  spot  normal
//
// One task of each array has the array's number as its own, and that number alone stands for every task. Of a
// heterogeneous job's components, shown as 4471+1, Slurm requeues only the first, and with it the others.
Result<NodeWork> SlurmJobIn(std::string_view line, const std::vector<std::string>& low_priority) {
  static const Pattern kId(R"(^(\d+(?:_\d+)?)(?:\+\d+)?$)");
  std::vector<std::string_view> fields = Words(line);
  // A cluster without accounting has no QOS.
  if (fields.size() == 5) fields.emplace_back();
  const auto id = fields.size() == 6 ? kId.Find(fields[0]) : std::nullopt;
  if (!id) return Failure(ErrorKind::kMalformed, "squeue printed " + Excerpt(line), "Slurm");
  const auto is_low = [&](const std::string& low) { return low == fields[4] || low == fields[5]; };
  return NodeWork{.name = "job " + std::string((*id)[1]),
                  .identity = std::string((*id)[1]),
                  .low_priority = std::ranges::any_of(low_priority, is_low),
                  .leaving = fields[1] == "COMPLETING",
                  .requeues = fields[2] != "0" && fields[3] != "0",
                  .of_slurm = true};
}

// Slurm has no conditional update, so a drain could overwrite a reason that an administrator set a moment
// before, and a resume could lift it. walkdown holds a node with a reservation instead, which only it writes.
class Slurm : public Scheduler {
 public:
  Slurm(SchedulerSettings settings, CommandRunner run)
      : settings_(std::move(settings)), slurm_(std::move(run)) {}

  Result<std::vector<SchedulerNode>> Nodes() override {
    TRY_ASSIGN(std::vector<SlurmNode> read, slurm_.Nodes());
    std::vector<SchedulerNode> nodes;
    nodes.reserve(read.size());
    for (SlurmNode& one : read) nodes.push_back(std::move(one.node));
    return nodes;
  }

  Result<SchedulerNode> Find(const std::string& name) override {
    TRY_ASSIGN(const SlurmNode read, slurm_.Node(name));
    return read.node;
  }

  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override {
    TRY_ASSIGN(const std::string text,
               slurm_.Ask({"squeue", "--all", "--array", "--noheader", "--nodelist=" + name,
                           "--Format=JobArrayID:64,State:32,BatchFlag:8,Requeue:8,Partition:256,QOS:256"}));
    std::vector<NodeWork> work;
    for (const std::string_view line : Split(text, '\n')) {
      if (Trim(line).empty()) continue;
      TRY_ASSIGN(NodeWork job, SlurmJobIn(line, settings_.low_priority));
      const auto known = std::ranges::find(work, job.identity, &NodeWork::identity);
      if (known == work.end()) {
        work.push_back(std::move(job));
        continue;
      }
      known->low_priority = known->low_priority && job.low_priority;
      known->leaving = known->leaving && job.leaving;
      known->requeues = known->requeues && job.requeues;
    }
    return work;
  }

  Result<void> Cordon(const SchedulerNode& node, const std::string& note) override {
    return slurm_.Reserve(node.name, ReservationNamed(note));
  }

  Result<void> Uncordon(const SchedulerNode& node) override {
    TRY_ASSIGN(const SlurmNode now, slurm_.Node(node.name));
    if (now.needs_resume) {
      TRY(slurm_.Tell({"scontrol", "update", "NodeName=" + node.name, "State=RESUME"}));
    }
    TRY(slurm_.Unreserve(now.hooks_hold));
    return slurm_.Unreserve(now.reservation);
  }

  Result<void> HandOver(const SchedulerNode& node) override {
    TRY_ASSIGN(const SlurmNode now, slurm_.Node(node.name));
    return now.node.foreign ? slurm_.Unreserve(now.reservation) : Result<void>();
  }

  // A job of salloc or srun, or with --no-requeue, is cancelled, as Slurm's own pre-emption does.
  Result<bool> Evict(const NodeWork& job) override {
    TRY(job.requeues ? slurm_.Tell({"scontrol", "requeue", job.identity})
                     : slurm_.Tell({"scancel", job.identity}));
    return true;
  }

 private:
  SchedulerSettings settings_;
  SlurmCommands slurm_;
};

}  // namespace

std::unique_ptr<Scheduler> ConnectSlurm(const SchedulerSettings& settings, CommandRunner run) {
  return std::make_unique<Slurm>(settings, std::move(run));
}

}  // namespace walkdown::inline schedulers
