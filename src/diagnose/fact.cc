#include "diagnose/fact.h"

#include <fmt/format.h>

#include <cmath>

namespace walkdown::inline diagnose {

Fact Retell(const Graph& graph, const ProcessFailure& failure) {
  if (failure.is_state && !failure.voice.host) return {Layer::kSymptom, failure.text, failure.origin};
  const PartKind kind = graph[failure.part].kind;
  const std::string who = Spoken(graph, failure.part);
  std::string lead = who + " logged";
  if (failure.speaker != Speaker::kJob)
    lead = fmt::format("the {} reported{}", failure.speaker == Speaker::kLauncher ? "launcher" : "scheduler",
                       kind == PartKind::kJob ? "" : " of " + who);
  return {
      kind == PartKind::kJob ? Layer::kSymptom : Layer::kRank,
      fmt::format(R"({} "{}"{})", lead, failure.text, failure.time ? " at " + ClockTime(*failure.time) : ""),
      failure.origin};
}

std::string Figure(double value) {
  if (std::abs(value) < 999.5) return fmt::format("{:.3g}", value);
  if (std::abs(value) < 1e4) return fmt::format("{:.0f}", value);
  for (const char suffix : {'k', 'M', 'G', 'T'}) {
    value /= 1e3;
    if (std::abs(value) < 999.5) return fmt::format("{:.3g}{}", value, suffix);
  }
  return fmt::format("{:.3g}", value * 1e12);
}

std::string Percent(double fraction) {
  return fmt::format("{:.{}f}%", fraction * 100, fraction > 0.0005 && fraction < 0.02 ? 1 : 0);
}

std::string ClockTime(Time time) { return FormatTime("%H:%M:%S UTC", time); }

}  // namespace walkdown::inline diagnose
