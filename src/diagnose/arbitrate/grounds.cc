#include "diagnose/arbitrate/grounds.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "diagnose/arbitrate/timing.h"
#include "diagnose/significance.h"

/// @rules When a suspect accounts for a slowdown
/// A suspect that fails one of these grounds is a warning. One that may cost {kHarmfulAlone percent} of a
/// job's time, and has a second sign, stays a root cause beside a larger fault.
///
/// - Mechanism: the GPUs wait, if the cause slows computation or transfers. They go idle, if it starves their
///   input.
/// - Size: its greatest possible cost is at least {kLeastShareOfHarm percent} of the slowdown.
/// - Place: the late rank runs on it, or the slow transfers pass through it.
/// - Course: it moves with a step time that creeps or comes and goes, over {kFewestPairs} samples or more. It
///   fails if it ended and the job stayed slow.
/// - Rivals: it fails if it only began at the same time, and another suspect holds on place, course or size,
///   or has two signals to its one.
///
/// The greatest costs are generous estimates, and were not measured on hardware. Filters, congestion and
/// imbalance have none.
///
/// - A low clock or a narrow PCIe link costs the share of its speed that it lost.
/// - A bad frame costs {kSecondsAResend} s, and an acknowledgement timeout {kSecondsATimeout} s. Where
///   timeouts are not counted, one frame in 30 is taken to cause one.
/// - An NVLink replay or CRC error costs 5 ms, and a recovery 10 s.
/// - Each drop of a flapping link costs {kLongestOutageSeconds} s.
/// - Pause and CPU pressure cost twice their share of the time. Slow reads and a late rank cost the time that
///   is spent waiting.

namespace walkdown::inline diagnose {
namespace {

// Costs are generous upper bounds.
constexpr double kLeastShareOfHarm = 0.5;
// What may cost a tenth of a job's time needs repair, whatever else is wrong.
constexpr double kHarmfulAlone = 0.1;

std::optional<Ground> GroundOfIdling(const RuleInput& input, const Slowdown& slowdown,
                                     const Suspect& suspect) {
  const std::map<PartIndex, double>& idling = input.lateness.waiting.idling;
  const std::optional<PartIndex> host = input.graph.HostOf(suspect.part);
  std::optional<double> most;
  for (const auto& [one, share] : idling) {
    if (!host || one == host) most = std::max(most, std::optional(share));
  }
  if (!most) return std::nullopt;
  const bool idle = *most >= std::min(kLeastShareOfHarm * slowdown.LostShare(), kHarmfulAlone);
  return Ground{
      Aspect::kMechanism, idle,
      idle ? fmt::format("it starves GPUs of input, and their utilisation fell by {}", Percent(*most))
           : fmt::format("it would starve GPUs of input, and their utilisation {}",
                         *most < 0.01 ? "did not fall" : "fell by only " + Percent(*most))};
}

std::optional<Ground> GroundOfMechanism(const RuleInput& input, const Slowdown& slowdown,
                                        const Suspect& suspect) {
  const Waiting& waiting = input.lateness.waiting;
  const Mechanism mechanism = input.catalogue[suspect.cause].slows;
  if (mechanism == Mechanism::kNone) return std::nullopt;
  if (mechanism == Mechanism::kEveryRank)
    return Ground{Aspect::kMechanism, true, "every GPU works as much of the time as before, in longer steps"};
  if (waiting.no_longer)
    return Ground{Aspect::kMechanism, false,
                  "it would make GPUs wait, but " + waiting.no_longer->facts.front().text};
  if (mechanism == Mechanism::kStarvesInput) return GroundOfIdling(input, slowdown, suspect);
  if (!waiting.longer) return std::nullopt;
  return Ground{Aspect::kMechanism, true, "it makes GPUs wait, and " + waiting.longer->text};
}

// A later and larger slowdown is not this suspect's to explain.
double HarmAt(const Slowdown& slowdown, std::optional<Time> shift) {
  const auto at = std::ranges::find(slowdown.shifts, shift);
  if (slowdown.course != Course::kSteady || at == slowdown.shifts.end() || slowdown.sizes.empty())
    return slowdown.fraction;
  return slowdown.sizes.at(static_cast<std::size_t>(at - slowdown.shifts.begin()));
}

Ground GroundOfSize(const Cost& cost, double harm) {
  if (cost.most >= harm)
    return {Aspect::kSize, true, fmt::format("{} can account for all of the {}", cost.reason, Percent(harm))};
  return {
      Aspect::kSize, cost.most >= kLeastShareOfHarm * harm,
      fmt::format("{} can account for at most {} of the {}", cost.reason, Percent(cost.most), Percent(harm))};
}

std::optional<Ground> GroundOfPlace(const RuleInput& input, const Suspect& suspect) {
  if (const Late* const late = Localised(input, suspect)) {
    const Mechanism mechanism = input.catalogue[suspect.cause].slows;
    const bool transfers = mechanism == Mechanism::kNvlink || !input.graph.HostOf(suspect.part) ||
                           input.graph[input.graph.Ends(suspect.part).front()].kind == PartKind::kNic;
    return Ground{
        Aspect::kPlace, true,
        transfers ? fmt::format("the slow transfers of {} pass through it", Spoken(input.graph, late->part))
                  : fmt::format("the others wait for {}", Spoken(input.graph, late->part))};
  }

  const std::vector<Late>& late = input.lateness.ranks.empty() ? input.lateness.hosts : input.lateness.ranks;
  const std::optional<PartIndex> host = input.graph.HostOf(suspect.part);
  const auto here = [&](const Late& one) { return input.graph.HostOf(one.part).value_or(*host) == host; };
  if (suspect.sign == Sign::kInferred || !suspect.cost || late.empty() || !host ||
      std::ranges::any_of(late, here))
    return std::nullopt;
  return Ground{
      Aspect::kPlace, false,
      fmt::format("the others wait for {}, which does not use it", Spoken(input.graph, late.front().part))};
}

// A correlation of ranks is not swayed by a checkpoint's long step.
std::vector<double> RanksOf(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  for (double& value : values) {
    const auto [first, last] = std::ranges::equal_range(sorted, value);
    value = static_cast<double>((first - sorted.begin()) + (last - sorted.begin()));
  }
  return values;
}

// Once both have begun. Before that, any two things that start together would agree.
std::optional<Ground> GroundOfVaryingCourse(const RuleInput& input, const Slowdown& slowdown,
                                            const Suspect& suspect, std::size_t suspects) {
  constexpr std::size_t kFewestPairs = 12;
  const Curve& costs = input.symptom.costs;
  const Time onset = suspect.onset.value_or(slowdown.span.from);
  const Time from = slowdown.course == Course::kSteady ? onset : std::max(slowdown.span.from, onset);
  std::vector<double> severities;
  std::vector<double> paces;
  for (const Point& point : Within(suspect.severity, {.from = from})) {
    const Curve steps(std::ranges::upper_bound(costs, point.from, {}, &Point::to),
                      std::ranges::upper_bound(costs, point.to, {}, &Point::to));
    if (steps.empty()) continue;
    severities.push_back(point.value);
    paces.push_back(Median(Values(steps)).value_or(0));
  }
  if (paces.size() < kFewestPairs) return std::nullopt;
  const double correlation = Correlation(RanksOf(severities), RanksOf(paces)).value_or(0);
  const double freedom = static_cast<double>(paces.size()) - 2;
  const double score = correlation * std::sqrt(freedom / std::max(1 - correlation * correlation, 1e-9));
  const bool follows = score >= CriticalScore(static_cast<double>(suspects), freedom);
  // A job that has been evenly slow since then has no course to follow.
  const bool varies =
      Quantile(paces, 0.9).value_or(0) > (1 + slowdown.fraction / 3) * Quantile(paces, 0.1).value_or(0);
  // Between the two, the samples are too few to tell.
  if (!follows && (score > 1 || slowdown.course == Course::kSteady || !varies)) return std::nullopt;
  return Ground{Aspect::kCourse, follows,
                fmt::format("it {} with the step time (rank correlation {:.2f} over {} samples)",
                            follows ? "moves" : "does not move", correlation, paces.size())};
}

std::optional<Ground> GroundOfCourse(const RuleInput& input, const Slowdown& slowdown, const Suspect& suspect,
                                     std::size_t suspects) {
  if (suspect.severity.empty() || !slowdown.sustained || slowdown.shifts.empty()) return std::nullopt;
  // Of a faint slowdown that creeps or recurs, only a late part may have stood out.
  const bool began_earlier = suspect.onset && *suspect.onset + kSameMoment < slowdown.span.from;
  if (slowdown.course != Course::kSteady || began_earlier)
    return GroundOfVaryingCourse(input, slowdown, suspect, suspects);
  if (!suspect.until || slowdown.shifts.size() > 1) return std::nullopt;
  const Duration outlasted = std::min(slowdown.span.to, suspect.severity.back().to) - *suspect.until;
  if (outlasted < std::max(2 * kSameMoment, slowdown.span.Length() / 2)) return std::nullopt;
  return Ground{Aspect::kCourse, false,
                fmt::format("it ended at {}, and the job stayed slow", ClockTime(*suspect.until))};
}

bool IsShownToSlow(const Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  return ruling.Holds(Aspect::kPlace) || ruling.Holds(Aspect::kCourse) ||
         (ruling.Holds(Aspect::kSize) && (suspect.effect.IsCertain() || suspect.sign == Sign::kInferred));
}

}  // namespace

const Late* Localised(const RuleInput& input, const Suspect& suspect) {
  const Graph& graph = input.graph;
  const Lateness& lateness = input.lateness;
  if (suspect.sign == Sign::kInferred || !suspect.effect.Slows()) return nullptr;
  const std::optional<PartIndex> host = graph.HostOf(suspect.part);
  const auto find = [](const std::vector<Late>& list, auto matches) {
    const auto found = std::ranges::find_if(list, matches);
    return found == list.end() ? nullptr : &*found;
  };
  const auto on_host = [&](const Late& late) { return host && graph.HostOf(late.part) == host; };
  const std::vector<PartIndex> ends = graph.Ends(suspect.part);
  const PartKind kind = graph[ends.front()].kind;
  if (kind == PartKind::kNic || kind == PartKind::kPort || kind == PartKind::kSwitch) {
    const std::optional<PartIndex> nic = kind == PartKind::kNic ? ends.front() : suspect.via;
    return find(lateness.slow_between_hosts, [&](const Late& late) {
      return std::ranges::any_of(graph.From(late.part, EdgeKind::kRunsOn), [&](const Edge& runs_on) {
        return std::ranges::any_of(graph.From(runs_on.to, EdgeKind::kSendsVia),
                                   [&](const Edge& sends) { return sends.to == nic; });
      });
    });
  }
  if (input.catalogue[suspect.cause].slows == Mechanism::kNvlink)
    return find(lateness.slow_inside_host, on_host);
  const Late* const rank = find(lateness.ranks, on_host);
  return rank != nullptr ? rank : find(lateness.hosts, on_host);
}

void AddGrounds(const RuleInput& input, std::size_t suspects, Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  const std::optional<Slowdown>& slowdown = input.symptom.slowdown;
  if (!slowdown || !suspect.effect.Slows()) return;
  const auto add = [&](std::optional<Ground> ground) {
    if (ground) ruling.grounds.push_back(std::move(*ground));
  };
  // What was there from the start made no change, unless it varies too.
  const std::optional<Ground> course = GroundOfCourse(input, *slowdown, suspect, suspects);
  if (!suspect.onset && !(course && course->holds)) return;
  add(GroundOfMechanism(input, *slowdown, suspect));
  if (suspect.cost) add(GroundOfSize(*suspect.cost, HarmAt(*slowdown, FittingShift(input, suspect))));
  // Hosts that are late together, and not in the way that it would make one, are late for another reason.
  if (!ruling.Fails(Aspect::kMechanism) || input.lateness.hosts.size() < 2)
    add(GroundOfPlace(input, suspect));
  add(course);
}

bool MayHarmAlone(const Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  return (!suspect.cost || suspect.cost->most >= kHarmfulAlone) &&
         (suspect.effect.IsCertain() || suspect.supports.Has(Support::kSecondSignal) ||
          ruling.Holds(Aspect::kPlace));
}

std::optional<Reason> Objection(const Ruling& ruling) {
  if (ruling.Fails(Aspect::kMechanism) && !ruling.Holds(Aspect::kPlace)) return Reason::kOtherMechanism;
  if (ruling.Fails(Aspect::kCourse) && !(ruling.suspect.effect.IsCertain() && MayHarmAlone(ruling)))
    return Reason::kOtherCourse;
  if (MayHarmAlone(ruling)) return std::nullopt;
  if (ruling.Fails(Aspect::kSize)) return Reason::kTooSmall;
  return ruling.Fails(Aspect::kPlace) ? std::optional(Reason::kOtherPlace) : std::nullopt;
}

void WeighRivals(const RuleInput& input, std::vector<Ruling>& rulings) {
  const auto slows = [](const Ruling& ruling) {
    return ruling.IsRootCause() &&
           (ruling.why == Reason::kFitsSlowdown || ruling.why == Reason::kFollowsSlowdown);
  };
  // Between stalls the pace is normal, so nothing that lasts is slowing the job.
  const bool only_stalls = input.symptom.slowdown && !input.symptom.slowdown->sustained;
  const auto is_shown = [&](const Ruling& ruling) {
    return IsShownToSlow(ruling) || (only_stalls && FitsStalls(input, ruling.suspect));
  };
  const auto is_borne_out = [](const Ruling& ruling) {
    return ruling.suspect.supports.Has(Support::kSecondSignal);
  };
  auto best = std::ranges::find_if(rulings, [&](const Ruling& one) { return slows(one) && is_shown(one); });
  const bool any_shown = best != rulings.end();
  // Failing that, two signals outweigh one.
  if (!any_shown)
    best = std::ranges::find_if(rulings, [&](const Ruling& one) { return slows(one) && is_borne_out(one); });
  if (best == rulings.end()) return;
  const Suspect& rival = best->suspect;
  for (Ruling& ruling : rulings) {
    const Suspect& suspect = ruling.suspect;
    // A late rank is no rival of a fault of its own host: that may be why it is late.
    const bool may_explain_it = rival.sign == Sign::kInferred && input.graph.HostOf(suspect.part) &&
                                input.graph.HostOf(suspect.part) == input.graph.HostOf(rival.part) &&
                                !ruling.Fails(Aspect::kSize);
    if (!slows(ruling) || is_shown(ruling) || (!any_shown && is_borne_out(ruling)) ||
        (MayHarmAlone(ruling) && !only_stalls) || !suspect.cost || may_explain_it ||
        !Coincide(suspect.onset, rival.onset))
      continue;
    ruling.role = Role::kWarning;
    ruling.why = Reason::kRivalExplains;
    ruling.grounds.push_back({Aspect::kRivals, false,
                              fmt::format("the evidence for {} at {} is stronger", rival.cause.name(),
                                          Spoken(input.graph, rival.part))});
  }
}

}  // namespace walkdown::inline diagnose
