// gpu.corruption. Only a test that knows the right answer can show it, and its reader says so as a condition.
// This connects such a GPU with a job whose figures went wrong.
#include <fmt/format.h>

#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kGpuCorruption("gpu.corruption");

CauseSpec GpuCorruptionCause() {
  return {.id = kGpuCorruption,
          .texts = {.predicate = "computes wrong results",
                    .needs = "the output of gpu-burn, or of nccl-tests with its check of values",
                    .confirm = "Run gpu-burn or `dcgmi diag -r 3` on the idle host: the same GPU gives wrong "
                               "results, and its neighbours do not.",
                    .action = "Drain the host, and open a hardware ticket for the GPU. Distrust the "
                              "checkpoints of jobs that ran on it."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kGpuMetrics,
          .locus = Locus::kGpu,
          .needs = {{kFilesGiven, "gpu_burn 120, on an idle host"}},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart},
          .remedy = {.urgency = Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .follows_from = {{Reach::kPart, {CauseClass::kGpuFailure}}},
          .explains = {{Reach::kWholeJob, {"job.numerics"_cause}}}};
}

Judgements JudgeCorruption(const RuleInput& input) {
  Judgements out;
  const std::optional<Divergence>& divergence = input.symptom.divergence;
  if (!divergence) return out;
  std::set<PartIndex> raised;
  for (const Event& event : input.evidence.events) {
    const bool failed_test = event.kind == EventKind::kCondition && event.cause == kGpuCorruption &&
                             event.weight == Weight::kProof && event.voice.speaker == Speaker::kHost;
    if (!failed_test || !StillMatters(input, event) || input.path.Holds(event.part) != OnPath::kYes ||
        !raised.insert(event.part).second)
      continue;
    Suspect suspect{.cause = kGpuCorruption,
                    .part = event.part,
                    .sign = Sign::kReported,
                    .onset = divergence->onset,
                    .effect = {.harm = Harm::kCorrupts},
                    .facts = {{Layer::kGpu,
                               fmt::format("the job ran on {}, which failed a test of its results",
                                           Spoken(input.graph, event.part)),
                               event.origin}}};
    suspect.Corroborate(divergence->fact);
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule CorruptionRule() { return {{GpuCorruptionCause()}, JudgeCorruption}; }

}  // namespace walkdown::inline diagnose
