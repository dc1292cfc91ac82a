// gpu.memory, as a warning. A corrected error harms nothing, but memory that keeps needing correction is the
// likeliest to fail next. A large count that no longer grows is history.
#include <fmt/format.h>

#include "diagnose/catalogue.h"
#include "diagnose/rules/registry.h"

/// @rules `gpu.memory`, as a warning
/// - A GPU gets a warning for {kCorrectionsToWarn} corrected errors in three different minutes, at one a
///   minute or more. An old count and a single burst get none.

namespace walkdown::inline diagnose {
namespace {

// One particle can flip several bits, and each is counted until it is next written.
constexpr double kCorrectionsToWarn = 10;

std::optional<Suspect> JudgeCorrections(const RuleInput& input, PartIndex gpu) {
  Curve rising = input.series.CurveOf(gpu, Signal::kCorrectableEcc);
  const Time first_sample = rising.empty() ? Time() : rising.front().from;
  std::erase_if(rising, [](const Point& point) { return point.value <= 0; });
  // By minutes, so that a burst stays one burst however often it is sampled.
  std::set<std::int64_t> minutes;
  for (const Point& point : rising) minutes.insert(point.to.time_since_epoch() / 1min);
  if (minutes.size() < kSustainedPoints) return std::nullopt;
  const Interval span{rising.front().from, rising.back().to};
  const double count = Total(rising);
  if (count < input.catalogue.ThresholdsOf(input.graph[gpu].model)
                  .corrected_errors.value_or(kCorrectionsToWarn) ||
      count < TriggerOf(Signal::kCorrectableEcc).floor * Seconds(span.Length()))
    return std::nullopt;
  const std::string text =
      fmt::format("{} on {} rose by {} in {}", Describe(Signal::kCorrectableEcc).name,
                  Spoken(input.graph, gpu), Figure(count), FormatDuration(span.Length()));
  return Suspect{
      .cause = "gpu.memory"_cause,
      .part = gpu,
      .onset = span.from > first_sample ? std::optional(rising.front().Middle()) : std::nullopt,
      .until = span.to,
      .effect = {.nature = Nature::kLatent},
      .facts = {{Layer::kGpu, text, rising.front().origin}},
      .predicate = "keeps correcting memory errors",
      .action =
          "No data was lost, and the job can go on. When the host is next idle, reset the GPU and run its "
          "memory diagnostic.",
      .spares_host = true,
      .stands_down_for = Explanation{Reach::kPart, {"gpu.memory"_cause}}};
}

Judgements JudgeEccTrend(const RuleInput& input) {
  Judgements out;
  for (const PartIndex gpu : input.series.PartsWith(Signal::kCorrectableEcc)) {
    if (std::optional<Suspect> suspect = JudgeCorrections(input, gpu))
      out.suspects.push_back(std::move(*suspect));
  }
  return out;
}

}  // namespace

Rule EccTrendRule() { return {{}, JudgeEccTrend}; }

}  // namespace walkdown::inline diagnose
