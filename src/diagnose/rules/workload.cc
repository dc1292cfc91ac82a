// job.workload: the steps take longer because there is more to do in each.
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `job.workload`
/// - It is suspected when steps grow longer while the GPUs' clocks and their tensor or SM activity hold. GPU
///   power alone is not enough. A late rank or a slow transfer rules it out.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kJobWorkload("job.workload");

CauseSpec JobWorkloadCause() {
  return {
      .id = kJobWorkload,
      .texts = {.predicate = "does more work in each step",
                .needs = "tensor or SM activity of four or more GPUs, before and during a slowdown",
                .confirm = "The job's log or settings show longer sequences, a larger batch or a new phase "
                           "from that step on. It does not disturb the job.",
                .action = "Tell the job's owner: every rank computes for longer, and none waits longer. "
                          "Drain no host."},
      .owner = Owner::kJob,
      .drain = Drain::kNever,
      .rerun = Rerun::kFailsAgain,
      .shown_by = Telemetry::kGpuMetrics,
      .needs = {{kDcgmCounters, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, gauge, Tensor activity (ratio)."}},
      .slows = Mechanism::kEveryRank};
}

Judgements JudgeWorkload(const RuleInput& input) {
  Judgements out;
  const std::optional<Job>& job = input.evidence.job;
  if (!job) return out;
  const Waiting& waiting = input.lateness.waiting;
  if (waiting.longer || (input.symptom.pace_from_steps && !input.symptom.slowdown))
    out.checked[kJobWorkload].insert(job->part);
  if (const std::optional<Late>& grew = waiting.no_longer) {
    out.suspects.push_back({.cause = kJobWorkload,
                            .part = job->part,
                            .sign = Sign::kInferred,
                            .onset = grew->onset,
                            .effect = {.harm = Harm::kSlows, .nature = Nature::kNormal},
                            .supports = Supports().Add(Support::kSecondSignal, grew->facts.size() > 1),
                            .facts = grew->facts});
  }
  return out;
}

}  // namespace

Rule WorkloadRule() { return {{JobWorkloadCause()}, JudgeWorkload}; }

}  // namespace walkdown::inline diagnose
