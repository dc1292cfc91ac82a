// rank.slow, job.pauses and job.imbalance: what the lateness means when no part explains it.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `rank.slow`, `job.pauses` and `job.imbalance`
/// - `rank.slow` is one rank that is always late. `job.pauses` is different ranks that pause in turn.
///   `job.imbalance` is lateness that follows a pipeline stage or the data.
/// - A late host in which no rank stands out is given only as a lead. Pauses are not suspected while
///   transfers are slow or the job's connections retransmit.
/// - In profiler traces, a rank is late when its group waits for it for {kTracedLateShare percent} of each
///   step, and for more than the steps' noise. Healthy GPUs of one model differ by up to about 3%. With under
///   {kStepsToShowNoise} steps, it must be {kLateShareOfFewSteps percent} in every step.
/// - Traces also say where the time goes: to GPU kernels, data loading or the host. A late rank that runs 5%
///   more or fewer kernels than the others is `job.imbalance`.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kRankSlow("rank.slow");
constexpr CauseId kJobPauses("job.pauses");
constexpr CauseId kJobImbalance("job.imbalance");

// Lateness is a cause only when no part accounts for it.
CauseSpec RankSlowCause() {
  return {
      .id = kRankSlow,
      .texts = {.predicate = "is always late, and no part explains it",
                .needs = "per-rank timings (NCCL Inspector or a timing table), or GPU activity by rank",
                .confirm = "Run the rank on another GPU: if the rank is still late its code is slow, and "
                           "otherwise the GPU is. This needs a restart.",
                .action =
                    "Restart without its host, then compare that GPU with a good one on a matrix benchmark."},
      .owner = Owner::kUnknown,
      .drain = Drain::kIfItMayBeHardware,
      .rerun = Rerun::kMayHelp,
      .shown_by = Telemetry::kRankTimings,
      .needs = {kInspectorPlugin},
      .classes = {CauseClass::kLateRank, CauseClass::kLastResort},
      .slows = Mechanism::kComputation,
      .follows_from = {{Reach::kPart, {CauseClass::kSlowsOneRank}},
                       {Reach::kDevice, {CauseClass::kSlowsWholeHost}}},
      .retest = Retest{CheckLevel::kLoad}};
}

// Ranks leave a troubled collective at different times, and so come to the next one in turns.
CauseSpec JobPausesCause() {
  return {.id = kJobPauses,
          .texts = {.predicate = "waits for a different rank each time",
                    .needs = "per-rank timings (NCCL Inspector or a timing table)",
                    .confirm = "Time garbage collection and data loading on every rank: the pauses match the "
                               "late steps. This needs a restart.",
                    .action = "Tell the job's owner: collect garbage on the same step everywhere, and "
                              "prefetch data. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kRankTimings,
          .needs = {kInspectorPlugin},
          .follows_from = {{Reach::kWholeJob,
                            {"storage.slow"_cause, "host.cpu"_cause, "link.flap"_cause, "link.errors"_cause,
                             "fabric.congestion"_cause, "fabric.imbalance"_cause}}}};
}

CauseSpec JobImbalanceCause() {
  return {
      .id = kJobImbalance,
      .texts = {.predicate = "divides its work unevenly",
                .needs = "per-rank timings (NCCL Inspector or a timing table)",
                .confirm =
                    "Shuffle the hosts: the lateness stays with the stage or the data. This needs a restart.",
                .action = "Tell the job's owner: rebalance the pipeline stages or pack sequences evenly. "
                          "Drain no host."},
      .owner = Owner::kJob,
      .drain = Drain::kNever,
      .rerun = Rerun::kFailsAgain,
      .shown_by = Telemetry::kRankTimings,
      .needs = {kInspectorPlugin},
      .slows = Mechanism::kComputation,
      .follows_from = {{Reach::kWholeJob,
                        {"gpu.thermal"_cause, "gpu.power"_cause, "host.cpu"_cause, "storage.slow"_cause,
                         CauseClass::kSlowsNvlink}}}};
}

// Waiting for a twentieth of each step is harm, even when it was so from the first step.
constexpr double kHarmfulShare = 0.05;

Suspect FromLateness(CauseId cause, PartIndex part, const Late& late) {
  return {.cause = cause,
          .part = part,
          .sign = Sign::kInferred,
          .onset = late.onset,
          .effect = {.harm = Harm::kSlows,
                     .exposure = CertainIf(late.share >= kHarmfulShare),
                     .nature = Nature::kNormal},
          .supports = Supports().Add(Support::kSecondSignal, late.facts.size() > 1),
          .cost = late.share > 0
                      ? std::optional(Cost::OfLostShare(
                            late.share, fmt::format("waiting for {} of each step", Percent(late.share))))
                      : std::nullopt,
          .facts = late.facts};
}

Suspect SlowRank(const Late& late) {
  Suspect suspect = FromLateness(kRankSlow, late.part, late);
  if (!late.busy_with) return suspect;
  suspect.predicate = fmt::format("is always late, in {}", ToString(*late.busy_with));
  if (late.busy_with == RankActivity::kKernels) return suspect;
  suspect.spares_host = true;
  suspect.action =
      late.busy_with == RankActivity::kLoading
          ? "Compare this rank's shard, loader workers and storage with another's. Drain no host."
          : "Compare this rank's CPU binding with another's, and look for work that only it does. Drain no "
            "host.";
  return suspect;
}

// Ranks that wait for a lost segment leave a collective at different times, which reads as arriving in turns.
bool NetworkDelaysRanks(const RuleInput& input) {
  constexpr double kRetransmitsInAStep = 0.5;
  if (!input.lateness.slow_between_hosts.empty()) return true;
  const Interval when = input.symptom.slowdown ? input.symptom.slowdown->span : input.symptom.running;
  const auto during = [&](const auto& record) { return record.time >= when.from; };
  double retransmits = 0;
  for (const Retransmission& record : input.evidence.retransmissions)
    retransmits += during(record) ? record.retransmits : 0;
  return retransmits >
         kRetransmitsInAStep * static_cast<double>(std::ranges::count_if(input.evidence.steps, during));
}

// Hardware fails one part at a time. Whole hosts that hold one run of ranks, late together, are a stage.
bool LateHostsFormBlock(const RuleInput& input) {
  const std::vector<Late>& hosts = input.lateness.hosts;
  std::set<int> ranks;
  for (const Late& late : hosts) {
    if (!Coincide(late.onset, hosts.front().onset)) return false;
    for (const PartIndex rank : input.graph.Children(late.part, PartKind::kRank))
      ranks.insert(input.graph[rank].number.value_or(0));
  }
  return hosts.size() > 1 && input.lateness.ranks.empty() && !ranks.empty() &&
         std::cmp_equal(*ranks.rbegin() - *ranks.begin() + 1, ranks.size());
}

Judgements JudgeLateRanks(const RuleInput& input) {
  Judgements out;
  const Lateness& lateness = input.lateness;
  if (!input.evidence.job || !lateness.measured) return out;
  const Job& job = *input.evidence.job;
  const bool saw_all = !lateness.traced || lateness.traced->ranks >= job.size;
  if (saw_all) out.checked[kRankSlow].insert(job.part);
  if (saw_all && (!input.evidence.collectives.empty() || !input.evidence.work.empty())) {
    out.checked[kJobPauses].insert(job.part);
    out.checked[kJobImbalance].insert(job.part);
  }

  constexpr std::size_t kMostSlowDevices = 2;
  const bool many_ranks = lateness.ranks.size() > std::max(kMostSlowDevices, job.size / 16);
  if (!many_ranks) {
    for (const Late& late : lateness.ranks) out.suspects.push_back(SlowRank(late));
  }
  if (lateness.rotating && !NetworkDelaysRanks(input))
    out.suspects.push_back(FromLateness(kJobPauses, job.part, *lateness.rotating));
  if (lateness.uneven) {
    out.suspects.push_back(FromLateness(kJobImbalance, job.part, *lateness.uneven));
  } else if (many_ranks || LateHostsFormBlock(input)) {
    const std::vector<Late>& late = many_ranks ? lateness.ranks : lateness.hosts;
    std::set<std::optional<PartIndex>> hosts;
    for (const Late& one : late) hosts.insert(input.graph.HostOf(one.part));
    // Many late ranks on one known host point at the host, about which nothing more is known.
    if (hosts.size() == 1 && hosts.begin()->has_value()) return out;
    Suspect suspect = FromLateness(kJobImbalance, job.part, late.front());
    suspect.facts.push_back({Layer::kRank,
                             fmt::format("{} {} are late together", late.size(),
                                         many_ranks ? "ranks" : "hosts with adjacent ranks"),
                             late.back().facts.front().origin});
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule LateRanksRule() { return {{RankSlowCause(), JobPausesCause(), JobImbalanceCause()}, JudgeLateRanks}; }

}  // namespace walkdown::inline diagnose
