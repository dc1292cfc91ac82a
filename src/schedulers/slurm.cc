#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"
#include "schedulers/slurm_nodes.h"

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
                  .requeues = fields[2] != "0" && fields[3] != "0"};
}

// Slurm has no conditional update, so a drain could overwrite a reason that an administrator set a moment
// before, and a resume could lift it. walkdown holds a node with a reservation instead, which only it writes.
class Slurm : public Scheduler {
 public:
  Slurm(SchedulerSettings settings, CommandRunner run)
      : settings_(std::move(settings)), run_(std::move(run)) {}

  Result<std::vector<SchedulerNode>> Nodes() override {
    TRY_ASSIGN(std::vector<SlurmNode> read, Read({"scontrol", "--all", "show", "node"}));
    std::vector<SchedulerNode> nodes;
    nodes.reserve(read.size());
    for (SlurmNode& one : read) nodes.push_back(std::move(one.node));
    return nodes;
  }

  Result<SchedulerNode> Find(const std::string& name) override {
    TRY_ASSIGN(const SlurmNode read, ReadOne(name));
    return read.node;
  }

  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override {
    TRY_ASSIGN(const std::string text,
               Ask({"squeue", "--all", "--array", "--noheader", "--nodelist=" + name,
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
    return Tell({"scontrol", "create", "reservation", "ReservationName=" + ReservationNamed(note),
                 "Nodes=" + node.name, "StartTime=now", "Duration=UNLIMITED", "Users=root",
                 "Flags=MAINT,IGNORE_JOBS"});
  }

  Result<void> Uncordon(const SchedulerNode& node) override {
    TRY_ASSIGN(const SlurmNode now, ReadOne(node.name));
    if (now.needs_resume) {
      TRY(Tell({"scontrol", "update", "NodeName=" + node.name, "State=RESUME"}));
    }
    return Unreserve(now);
  }

  Result<void> HandOver(const SchedulerNode& node) override {
    TRY_ASSIGN(const SlurmNode now, ReadOne(node.name));
    return now.node.foreign ? Unreserve(now) : Result<void>();
  }

  // A job of salloc or srun, or with --no-requeue, is cancelled, as Slurm's own pre-emption does.
  Result<bool> Evict(const NodeWork& job) override {
    TRY(job.requeues ? Tell({"scontrol", "requeue", job.identity}) : Tell({"scancel", job.identity}));
    return true;
  }

 private:
  Result<std::vector<SlurmNode>> Read(const std::vector<std::string>& command) const {
    TRY_ASSIGN(const std::string reservations, Ask({"scontrol", "show", "reservation"}));
    TRY_ASSIGN(const std::string nodes, Ask(command));
    return ReadSlurmNodes(nodes, reservations);
  }

  Result<SlurmNode> ReadOne(const std::string& name) const {
    TRY_ASSIGN(const std::vector<SlurmNode> nodes, Read({"scontrol", "--all", "show", "node", name}));
    if (nodes.size() != 1) return Failure(ErrorKind::kNotFound, "there is no node " + name, "Slurm");
    return nodes.front();
  }

  Result<void> Unreserve(const SlurmNode& node) const {
    if (node.reservation.empty()) return {};
    return Tell({"scontrol", "delete", "ReservationName=" + node.reservation});
  }

  Result<std::string> Ask(const std::vector<std::string>& command) const {
    const CommandResult ran = run_(command, 30s);
    if (ran.probe.status == ProbeStatus::kOk) return ran.output;
    return Failure(ErrorKind::kUnavailable, command.front() + " " + ran.probe.detail, "Slurm");
  }

  Result<void> Tell(const std::vector<std::string>& command) const {
    TRY(Ask(command));
    return {};
  }

  SchedulerSettings settings_;
  CommandRunner run_;
};

}  // namespace

std::unique_ptr<Scheduler> ConnectSlurm(const SchedulerSettings& settings, CommandRunner run) {
  return std::make_unique<Slurm>(settings, std::move(run));
}

}  // namespace walkdown::inline schedulers
