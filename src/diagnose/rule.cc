#include "diagnose/rule.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/verdict/earlier_attempt.h"

namespace walkdown::inline diagnose {
namespace {

std::string Quantity(Signal signal, double value) {
  const SignalInfo& info = Describe(signal);
  if (info.type == SignalType::kCounter)
    return info.unit == "s" ? Percent(value) + " of the time"
                            : fmt::format("{}{}/s", Figure(value), info.unit);
  if (info.unit == "ratio") return Percent(value);
  if (info.unit == "B/s" || info.unit.empty()) return Figure(value) + std::string(info.unit);
  return fmt::format("{} {}", Figure(value), info.unit);
}

}  // namespace

void Judgements::Add(Judgements more) {
  doubts.insert(doubts.end(), more.doubts.begin(), more.doubts.end());
  std::ranges::move(more.suspects, std::back_inserter(suspects));
  std::ranges::move(more.leads, std::back_inserter(leads));
  for (auto& [cause, parts] : more.checked) checked[cause].merge(parts);
}

Curve RuleInput::Running(PartIndex part, Signal signal) const {
  Curve curve = Within(series.CurveOf(part, signal), {symptom.running.from, symptom.running.to + 1min});
  // A rate whose interval began before the work did is diluted by idle time.
  if (curve.size() > kSustainedPoints && curve.front().from < symptom.running.from)
    curve.erase(curve.begin());
  return curve;
}

std::optional<Episode> RuleInput::Rise(PartIndex part, Signal signal, double floor, double factor) const {
  const auto few = [](const Series& one) { return one.values.size() <= kMostSnapshots; };
  if (!std::ranges::all_of(series.Of(part, signal), few))
    return FindRise(Running(part, signal), floor, factor);
  // Snapshots are often taken after the job has ended, and a part that fails then failed before.
  const Curve rates = series.CurveOf(part, signal);
  if (rates.empty() || std::ranges::min(Values(rates)) < floor) return std::nullopt;
  return EpisodeOf(rates, 0, rates.size());
}

std::optional<Episode> RuleInput::FaintRise(PartIndex part, Signal signal) const {
  if (!symptom.slowdown) return std::nullopt;
  const double floor = symptom.slowdown->LostShare() / 2;
  if (floor >= TriggerOf(signal).floor) return std::nullopt;
  std::optional<Episode> rise = FindRise(Running(part, signal), floor, TriggerOf(signal).factor);
  return rise && SlowedAt(rise->Onset()) ? rise : std::nullopt;
}

bool RuleInput::IsCurrent(std::optional<Time> time) const {
  std::optional<Time> from = evidence.job ? evidence.job->start : std::nullopt;
  if (evidence.window) from = evidence.window->from;
  if (from && symptom.stop && symptom.stop->onset) from = std::min(from, symptom.stop->onset);
  if (!time || !from || *time >= *from - kSameMoment) return true;
  const auto may_have_ended = [&](const OtherAttempt& attempt) {
    const std::optional<Interval> last = LastMinutesOf(attempt);
    return last && last->Widened(kSameMoment).Contains(*time);
  };
  return evidence.job && std::ranges::any_of(evidence.job->other_attempts, may_have_ended);
}

bool RuleInput::SlowedAt(std::optional<Time> time) const {
  return symptom.slowdown &&
         std::ranges::any_of(symptom.slowdown->shifts, [&](Time shift) { return Coincide(shift, time); });
}

PartIndex RuleInput::LinkAt(PartIndex end, std::optional<Time> at) const {
  const std::optional<Edge> cable = graph.CableAt(end, at);
  return cable ? cable->to : end;
}

std::pair<double, std::size_t> RuleInput::Peers(PartIndex part, Signal signal, const Interval& span) const {
  if (last_peers.signal != signal) {
    last_peers = {.signal = signal};
    for (const PartIndex peer : series.PartsWith(signal)) {
      if (path.Holds(peer) != OnPath::kNo) last_peers.peers.push_back({peer, series.CurveOf(peer, signal)});
    }
  }
  if (std::exchange(last_peers.span, span) != span) {
    for (PeerLevels::Peer& peer : last_peers.peers) peer.level = MeanWithin(peer.curve, span);
  }
  std::vector<double> levels;
  for (const auto& [peer, curve, level] : last_peers.peers) {
    if (level && peer != part && graph[peer].kind == graph[part].kind) levels.push_back(*level);
  }
  return {Median(levels).value_or(0), levels.size()};
}

Fact RuleInput::Compare(Layer layer, PartIndex part, Signal signal, const Episode& episode) const {
  std::string text = fmt::format("{} on {} ", Describe(signal).name, Spoken(graph, part));
  if (episode.before) {
    text += fmt::format("{} from {} to ", episode.level > *episode.before ? "rose" : "fell",
                        Before(Quantity(signal, *episode.before), " of "));
  } else {
    text += "stood at ";
  }
  text += Quantity(signal, episode.level);
  if (const auto [level, peers] = Peers(part, signal, episode.span); peers > 0) {
    text += fmt::format("; the median of {} is {}", Count(peers, "peer"),
                        Before(Quantity(signal, level), " of "));
  }
  return {layer, text, episode.origin};
}

std::optional<std::pair<PartIndex, Episode>> RuleInput::RiseOnJobNics(Signal signal, double floor,
                                                                      std::optional<Time> onset) const {
  constexpr double kOverOwnPast = 3;
  std::optional<std::pair<PartIndex, Episode>> most;
  for (const PartIndex nic : path.nics()) {
    const std::optional<Episode> rise = Rise(nic, signal, floor, kOverOwnPast);
    if (rise && Coincide(rise->Onset(), onset) && (!most || rise->level > most->second.level))
      most.emplace(nic, *rise);
  }
  return most;
}

Suspect Slowing(CauseId cause, PartIndex part, const Episode& episode, Fact fact) {
  Curve severity = episode.curve;
  for (Point& point : severity) point.value *= episode.before > episode.level ? -1 : 1;
  return {.cause = cause,
          .part = part,
          .onset = episode.Onset(),
          .until = episode.span.to,
          .effect = {.harm = Harm::kSlows},
          .severity = std::move(severity),
          .facts = {std::move(fact)}};
}

std::size_t PacketsIn(const std::vector<const Drop*>& drops) {
  std::size_t packets = 0;
  for (const Drop* const drop : drops) packets += drop->packets;
  return packets;
}

Layer LayerOfEnd(const Graph& graph, PartIndex end) {
  return graph[end].kind == PartKind::kPort ? Layer::kPort : Layer::kNic;
}

bool Coincide(std::optional<Time> a, std::optional<Time> b) {
  return a && b ? std::chrono::abs(*a - *b) <= kSameMoment : !a && !b;
}

}  // namespace walkdown::inline diagnose
