#include "diagnose/symptom/divergence.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

/// @rules `job.numerics`
/// - A job has diverged when its last {kBadLosses} losses are NaN or infinite, or {kTooMany} of its last
///   {kRecentLosses}, or its last {kBadGradients} gradient norms.
/// - Overflows are normal while a loss scaler still has a scale above {kCollapsedScale}, or above 4 after its
///   first {kStepsOfScaleSearch} steps.

namespace walkdown::inline diagnose {
namespace {

// One batch may give a NaN that the next does not. Gradients also overflow whenever a loss scaler tries a
// larger scale.
constexpr std::size_t kBadLosses = 2;
constexpr std::size_t kBadGradients = 3;
// A loss scaler halves its way down from 2^32 at the most, and tolerates one overflow at each scale.
constexpr std::int64_t kStepsOfScaleSearch = 64;
// DeepSpeed gives up at this scale. Some healthy runs of fairseq settle below it, and none at the second.
constexpr double kCollapsedScale = 1;
constexpr double kHopelessScale = 1.0 / 256;

using Figures = std::optional<double> StepDetail::*;

// The last steps that give the figure, for as long as it is no number. The earliest comes first.
std::vector<const Step*> BadTail(const std::vector<Step>& steps, Figures figure) {
  // DeepSpeed prints a step's gradients only when they overflow, so steps that give none end the run.
  constexpr int kStepsWithout = 2;
  std::vector<const Step*> tail;
  int without = 0;
  for (auto step = steps.rbegin(); step != steps.rend() && without <= kStepsWithout; ++step) {
    const std::optional<double>& value = (*step).*figure;
    if (value && *value != kNotFinite) break;
    without = value ? 0 : without + (figure == &StepDetail::loss ? 0 : 1);
    if (value) tail.push_back(&*step);
  }
  std::ranges::reverse(tail);
  return tail;
}

bool IsScaleSearch(const std::vector<const Step*>& tail) {
  const Step& last = *tail.back();
  // One that has had good steps has found its scale before.
  if (last.loss_scale)
    return *last.loss_scale >
           (tail.front()->number > kStepsOfScaleSearch ? 4 * kCollapsedScale : kCollapsedScale);
  // Hugging Face logs a loss of 0 in place of one that is no number.
  return last.loss != 0.0 && last.number <= kStepsOfScaleSearch &&
         std::cmp_less(tail.size(), kStepsOfScaleSearch / 2);
}

Divergence DivergenceOf(const std::vector<const Step*>& tail, std::string_view figure) {
  const Step& first = *tail.front();
  const Step& last = *tail.back();
  std::string text =
      fmt::format("the {} is NaN or infinite in the last {} logged", figure, Count(tail.size(), "step"));
  if (!first.counted) text += fmt::format(", from step {} on", first.number);
  if (last.loss_scale && figure != "loss")
    text += fmt::format("; overflows have driven the loss scale down to {}", Figure(*last.loss_scale));
  return {.onset = first.time, .fact = {Layer::kSymptom, text, first.origin}};
}

// Some batches give a loss and others none.
std::optional<Divergence> FindRecurring(const std::vector<Step>& steps) {
  constexpr std::size_t kRecentLosses = 20;
  constexpr std::size_t kTooMany = 5;
  std::size_t losses = 0;
  std::vector<const Step*> bad;
  for (auto step = steps.rbegin(); step != steps.rend() && losses < kRecentLosses; ++step) {
    if (step->loss) ++losses;
    if (step->loss == kNotFinite) bad.push_back(&*step);
  }
  if (bad.size() < kTooMany) return std::nullopt;
  return Divergence{bad.back()->time,
                    {Layer::kSymptom,
                     fmt::format("the loss is NaN or infinite in {} of the last {} logged", bad.size(),
                                 Count(losses, "step")),
                     bad.back()->origin}};
}

}  // namespace

std::optional<Divergence> FindDivergence(const Evidence& evidence, bool stopped) {
  const std::vector<const Step*> losses = BadTail(evidence.steps, &StepDetail::loss);
  if (losses.size() >= kBadLosses || (!losses.empty() && (stopped || losses.back()->last)))
    return DivergenceOf(losses, "loss");
  const std::vector<const Step*> gradients = BadTail(evidence.steps, &StepDetail::gradient_norm);
  const std::size_t enough = !gradients.empty() && gradients.back()->loss == 0.0 ? kBadLosses : kBadGradients;
  const bool hopeless = !gradients.empty() && gradients.back()->loss_scale.value_or(1) < kHopelessScale;
  if ((gradients.size() < enough && !hopeless) || IsScaleSearch(gradients))
    return FindRecurring(evidence.steps);
  return DivergenceOf(gradients, "gradient norm");
}

}  // namespace walkdown::inline diagnose
