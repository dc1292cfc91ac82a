// job.numerics, from the figures of the steps.
#include <algorithm>

#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

CauseSpec JobNumericsCause() {
  return {.id = "job.numerics"_cause,
          .texts = {.predicate = "has a loss or gradients that are NaN or infinite",
                    .needs = "the job's output, with the loss of its steps",
                    .confirm = "Resume from the last good checkpoint on other hosts: a numerical fault "
                               "returns at the same step. This needs a restart.",
                    .action = "Resume from a checkpoint before it, and check the learning rate, the "
                              "precision and that batch. Drain no host, unless it follows one GPU."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kStepFigures,
          .locus = Locus::kRank,
          .needs = {kJobOutput},
          .follows_from = {{Reach::kLaterInJob, {CauseClass::kGpuFailure}}},
          .explains = {{Reach::kAnywhere, {"job.cancelled"_cause}}}};
}

Judgements JudgeNumerics(const RuleInput& input) {
  constexpr CauseId kJobNumerics("job.numerics");
  Judgements out;
  if (!input.evidence.job) return out;
  const PartIndex job = input.evidence.job->part;
  const std::vector<Step>& steps = input.evidence.steps;
  if (std::ranges::any_of(steps, [](const Step& step) { return step.loss.has_value(); }) &&
      std::ranges::count(steps, kNotFinite, &Step::loss) == 0 && steps.back().gradient_norm != kNotFinite)
    out.checked[kJobNumerics].insert(job);
  if (const std::optional<Divergence>& divergence = input.symptom.divergence)
    out.suspects.push_back({.cause = kJobNumerics,
                            .part = job,
                            .sign = Sign::kReported,
                            .onset = divergence->onset,
                            .effect = {.harm = Harm::kCorrupts},
                            .facts = {divergence->fact},
                            .stands_down_for = Explanation{Reach::kAnywhere, {kJobNumerics}}});
  return out;
}

}  // namespace

Rule NumericsRule() { return {{JobNumericsCause()}, JudgeNumerics}; }

}  // namespace walkdown::inline diagnose
