#include "hooks/slurm_hooks.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/host_list.h"
#include "base/text.h"
#include "check/judging.h"
#include "check/node_check.h"
#include "collect/collector.h"
#include "diagnose/diagnose.h"
#include "hooks/job_verdict.h"

namespace walkdown::inline hooks {
namespace {

struct CheckedNode {
  ResultFiles files;
  Verdict verdict;
};

Result<CheckedNode> CheckOwnNode(const SlurmHook& hook, CheckLevel level) {
  CheckOptions options = hook.check;
  options.level = level;
  options.host = Before(options.host, ".");
  TRY_ASSIGN(std::vector<Observations> spec, ReadSpec(hook.settings.spec, options.root));
  CheckedNode node{CheckNode(options).files};
  TRY_ASSIGN(const Evidence evidence, ResolveResults(node.files, std::move(spec), options.now()));
  node.verdict = Diagnose(evidence);
  if (node.verdict.outcome != Outcome::kHealthy) hook.log(node.verdict.summary);
  return node;
}

// A reservation leaves the node's state and its reason to others. The hooks of all nodes may run at once, so
// each counts the holds after it has made its own.
Result<bool> HoldIfFaulty(const SlurmHook& hook, const Verdict& verdict) {
  if (verdict.drain.empty() || hook.settings.most_nodes_held == 0) return false;
  const SlurmCommands slurm;
  TRY_ASSIGN(const SlurmNode node, slurm.Node(hook.check.host));
  if (!node.hooks_hold.empty() || node.node.held) return true;
  const Finding& cause = verdict.findings.front();
  const std::string name = ReservationNamed(
      fmt::format("{}{}: {} on {}", kHooksHold, hook.check.host, cause.cause.name(), cause.part));
  const auto count_holds = [&]() -> Result<std::uint64_t> {
    TRY_ASSIGN(const std::string all, slurm.Ask({"scontrol", "--oneliner", "show", "reservation"}));
    return std::ranges::count_if(
        Split(all, '\n'), [](std::string_view line) { return After(line, "=").starts_with(kHooksHold); });
  };
  TRY_ASSIGN(const std::uint64_t before, count_holds());
  if (before < hook.settings.most_nodes_held) {
    TRY(slurm.Reserve(hook.check.host, name));
    if (count_holds().value_or(0) <= hook.settings.most_nodes_held) {
      hook.log("holding the node with the reservation " + name);
      return true;
    }
    TRY(slurm.Unreserve(name));
  }
  hook.log(fmt::format("the node stays in service, since hooks hold {} already",
                       Count(hook.settings.most_nodes_held, "node")));
  return false;
}

// Until no node but `own` is still in its epilog. Each has then left its results.
void AwaitOtherNodes(const SlurmCommands& slurm, const SlurmHook& hook, const std::string& own,
                     Duration patience) {
  for (const Duration until = SteadyTime() + patience; SteadyTime() < until;
       std::this_thread::sleep_for(500ms)) {
    const Result<HookedJob> job = AskForJob(slurm, hook.job);
    if (!job || !job->completing || job->nodes.empty() || job->nodes == own) return;
  }
}

void RequeueIfAPartFailed(const SlurmCommands& slurm, const SlurmHook& hook, const HookedJob& job,
                          const Advice& advice) {
  if (!job.can_requeue || job.restarts >= hook.settings.most_requeues ||
      advice.kind != Advice::Kind::kRetryElsewhere)
    return;
  std::vector<std::string> nodes = ExpandHostList(hook.job_nodes).value_or(std::vector<std::string>());
  std::erase_if(nodes, [&](const std::string& node) {
    return std::ranges::count(advice.avoid, ShortHostName(node), ShortHostName) == 0;
  });
  // Someone may have requeued or cancelled it meanwhile.
  const Result<HookedJob> now = AskForJob(slurm, job.number);
  if (nodes.empty() || !now || now->restarts != job.restarts || !now->HasFailed()) return;
  const Result<void> done = RequeueWithout(slurm, job, nodes);
  hook.log(done ? fmt::format("requeued job {} without {}", job.id, Join(nodes, ","))
                : fmt::format("could not requeue job {} elsewhere: {}", job.id, ToString(done.error())));
}

Result<void> ConcludeJob(const SlurmCommands& slurm, const SlurmHook& hook, const JobFiles& files,
                         std::vector<Observations> known) {
  if (hook.ask_server) {
    Result<std::vector<Observations>> stored = hook.ask_server(hook.job);
    if (stored) std::ranges::move(*stored, std::back_inserter(known));
    if (!stored) hook.log(ToString(stored.error()));
  }
  TRY_ASSIGN(const JobVerdict judged, JudgeJob(files, hook.job_nodes, std::move(known), hook.check.now()));
  if (!judged.written)
    hook.log(fmt::format("the verdict of job {} is not beside its output: {}", hook.job,
                         ToString(judged.written.error())));
  if (const Result<void> done = CommentOnJob(slurm, files.job, judged.answer); !done)
    hook.log(fmt::format("the verdict of job {} is not in its AdminComment: {}", hook.job,
                         ToString(done.error())));
  // Without its log, an error of the job's own cannot be ruled out.
  if (judged.read_log) RequeueIfAPartFailed(slurm, hook, files.job, judged.advice);
  return {};
}

}  // namespace

Result<void> RunHealthCheck(const SlurmHook& hook) {
  TRY_ASSIGN(const CheckedNode node, CheckOwnNode(hook, CheckLevel::kDefault));
  if (node.verdict.outcome != Outcome::kHealthy || hook.settings.most_nodes_held == 0)
    return StatusOf(HoldIfFaulty(hook, node.verdict));
  const SlurmCommands slurm;
  TRY_ASSIGN(const SlurmNode known, slurm.Node(hook.check.host));
  // A fault that only a deeper level shows is not disproved by this one.
  if (known.hooks_hold.empty() || hook.settings.epilog_level != CheckLevel::kDefault) return {};
  hook.log("the node has passed, so its hold is lifted");
  return slurm.Unreserve(known.hooks_hold);
}

Result<void> RunProlog(const SlurmHook& hook) {
  TRY_ASSIGN(const CheckedNode node, CheckOwnNode(hook, CheckLevel::kDefault));
  TRY(HoldIfFaulty(hook, node.verdict));
  if (node.verdict.drain.empty() || hook.settings.most_requeues == 0) return {};
  const SlurmCommands slurm;
  TRY_ASSIGN(const HookedJob job, AskForJob(slurm, hook.job));
  if (!job.can_requeue || job.restarts >= hook.settings.most_requeues || job.state != "RUNNING") return {};
  hook.log(fmt::format("requeuing job {} without this node", job.id));
  return RequeueWithout(slurm, job, {hook.check.host});
}

// A large job's nodes all end at once, so only the first and the faulty ones ask the controller anything.
Result<void> RunEpilog(const SlurmHook& hook) {
  const Result<CheckedNode> node = CheckOwnNode(hook, hook.settings.epilog_level);
  if (const Result<bool> held = IfOk(node, [&] { return HoldIfFaulty(hook, node->verdict); }); !held)
    hook.log(ToString(held.error()));
  TRY_ASSIGN(const std::vector<std::string> nodes, ExpandHostList(hook.job_nodes));
  const bool judges = !nodes.empty() && nodes.front() == hook.check.host;
  if (!judges && (!node || node->verdict.outcome != Outcome::kFault)) return {};
  const SlurmCommands slurm;
  TRY_ASSIGN(const HookedJob job, AskForJob(slurm, hook.job));
  if (!job.HasFailed()) return {};
  TRY_ASSIGN(const std::vector<std::string> logs, LogsOfJob(slurm, job));
  const JobFiles files{job, logs};
  std::vector<Observations> results = node ? ForJobsOwner(node->files) : std::vector<Observations>();
  if (!judges) return LeaveResults(files, hook.check.host, results);
  if (nodes.size() > 1) AwaitOtherNodes(slurm, hook, hook.check.host, hook.settings.timeout / 3);
  return ConcludeJob(slurm, hook, files, std::move(results));
}

// It stands in for a first node that is down, or has no epilog of ours.
Result<void> RunControllerEpilog(const SlurmHook& hook) {
  const SlurmCommands slurm;
  TRY_ASSIGN(const HookedJob job, AskForJob(slurm, hook.job));
  if (!job.HasFailed()) return {};
  AwaitOtherNodes(slurm, hook, {}, hook.settings.timeout * 2 / 3);
  TRY_ASSIGN(const HookedJob now, AskForJob(slurm, hook.job));
  TRY_ASSIGN(const std::string comment, CommentOfJob(slurm, job));
  if (now.restarts != job.restarts || HasOwnComment(comment, job)) return {};
  TRY_ASSIGN(const std::vector<std::string> logs, LogsOfJob(slurm, job));
  const JobFiles files{job, logs};
  return HasVerdictFile(files) ? Result<void>() : ConcludeJob(slurm, hook, files, {});
}

}  // namespace walkdown::inline hooks
