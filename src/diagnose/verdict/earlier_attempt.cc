#include "diagnose/verdict/earlier_attempt.h"

#include <algorithm>

#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {
namespace {

// Slurm waits five minutes for a silent node, and the other ranks wait ten for a silent peer.
constexpr Duration kLongestUntilEndIsNoticed = 15min;

bool TenancyHolds(const Graph& graph, const Tenancy& tenancy, PartIndex part) {
  if (graph[part].kind == PartKind::kGpu && graph[tenancy.part].kind == PartKind::kGpu)
    return part == tenancy.part;
  return graph.HostOf(part) && graph.HostOf(part) == graph.HostOf(tenancy.part);
}

}  // namespace

std::optional<Interval> LastMinutesOf(const OtherAttempt& attempt) {
  // The scheduler's state comes last, and bears the time at which the attempt gave up its hosts.
  const std::vector<ProcessFailure>& errors = attempt.errors;
  const std::optional<Time> end =
      errors.empty() || !errors.back().is_state ? std::nullopt : errors.back().time;
  if (!end || std::ranges::count(errors, Strength::kOutside, &ProcessFailure::strength) > 0)
    return std::nullopt;
  return Interval{*end - kLongestUntilEndIsNoticed, *end};
}

const Suspect* FaultThatEnded(const RuleInput& input, const std::vector<Ruling>& rulings, const Job& job,
                              const OtherAttempt& attempt) {
  const std::optional<Interval> last = LastMinutesOf(attempt);
  if (!last) return nullptr;
  const Interval near{last->from, last->to + kSameMoment};
  const Suspect* first = nullptr;
  for (const Ruling& ruling : rulings) {
    const Suspect& suspect = ruling.suspect;
    if (ruling.role == Role::kDismissed || !suspect.effect.Stops() || !suspect.effect.IsFault() ||
        suspect.sign != Sign::kReported || suspect.facts.empty() ||
        input.catalogue[suspect.cause].drain == Drain::kNever || !suspect.onset ||
        !near.Contains(*suspect.onset) || (first != nullptr && first->onset <= suspect.onset))
      continue;
    const auto held_it = [&](const Tenancy& tenancy) {
      return tenancy.held.to == last->to && tenancy.held.from <= suspect.onset &&
             tenancy.job == input.graph[job.part].name && TenancyHolds(input.graph, tenancy, suspect.part);
    };
    if (std::ranges::any_of(input.evidence.tenancies, held_it)) first = &suspect;
  }
  return first;
}

}  // namespace walkdown::inline diagnose
