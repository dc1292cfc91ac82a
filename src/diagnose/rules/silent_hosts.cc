// host.down, where nobody reports it: one host's readings end as the job stops or its links drop, and the
// others' go on.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/registry.h"

/// @rules `host.down`
/// - A host is suspected when all its readings end as the job stops or as all its links go down, while its
///   peers' readings go on. With only one known link, the finding is `possible`.
/// - Several hosts that fall silent at once are not suspected. Neither is a host whose GPU exporter alone
///   stops, or whose readings return without a reboot.
/// - A server waits 150 s for the links. Where Slurm reports a node failure in the job's log, it waits three
///   intervals and 30 s.

namespace walkdown::inline diagnose {
namespace {

// When a host was last read before a gap, and when again.
struct Silence {
  Point last;
  std::optional<Time> until;
};

// The first gap of many samples that begins near `stop`. Empty when the signal goes on.
std::optional<Silence> SilenceOf(const Curve& curve, Time stop) {
  constexpr std::int64_t kMissedSamples = 4;
  for (std::size_t i = 1; i < curve.size(); ++i) {
    if (!Coincide(curve[i].to, stop)) continue;
    if (i + 1 == curve.size()) return Silence{curve[i]};
    const Duration spacing = curve[i].to - curve[i - 1].to;
    if (curve[i + 1].to - curve[i].to > std::max(kMissedSamples * spacing, kSameMoment))
      return Silence{curve[i], curve[i + 1].to};
  }
  return std::nullopt;
}

// The readings of its GPUs and of the host itself, which different exporters give.
std::vector<Curve> VitalsOf(const RuleInput& input, PartIndex host) {
  std::vector<Curve> curves{input.series.CurveOf(host, Signal::kBootTime),
                            input.series.CurveOf(host, Signal::kWallClock)};
  for (const PartIndex gpu : input.graph.Children(host, PartKind::kGpu))
    curves.push_back(input.series.CurveOf(gpu, Signal::kGpuPower));
  std::erase_if(curves, [](const Curve& curve) { return curve.size() <= kMostSnapshots; });
  return curves;
}

// The other hosts' ranks lose a peer, and its own say nothing.
std::optional<Fact> LostByItsPeers(const RuleInput& input, PartIndex host) {
  const ProcessFailure* first = nullptr;
  for (const ProcessFailure* const error : input.symptom.fatal.all) {
    const bool lost_a_peer = error->comm() != nullptr || error->kind == MessageClass::kEcho;
    if (error->speaker == Speaker::kJob && error->voice.host && lost_a_peer && first == nullptr)
      first = error;
  }
  if (first == nullptr) return std::nullopt;
  Fact fact = Retell(input.graph, *first);
  fact.text += fmt::format(", and no rank of {} logged anything", input.graph[host].name);
  return fact;
}

Suspect FellSilent(const RuleInput& input, PartIndex host, const Point& last) {
  const std::string text =
      fmt::format("all readings of {} end at {}", input.graph[host].name, ClockTime(last.to));
  return {.cause = "host.down"_cause,
          .part = host,
          .onset = last.to,
          .effect = {.harm = Harm::kStops},
          .facts = {{Layer::kHost, text, last.origin}},
          .joins_its_like = true};
}

// Every port that faces it went down with its last reading, and has stayed so.
std::optional<Suspect> SilentWithItsLinks(const RuleInput& input, PartIndex host) {
  std::optional<Point> last;
  for (const Curve& curve : VitalsOf(input, host)) {
    if (!last || curve.back().to > last->to) last = curve.back();
  }
  if (!last) return std::nullopt;
  std::vector<Fact> drops;
  for (const PartIndex nic : input.graph.Children(host, PartKind::kNic)) {
    const Curve own = input.series.CurveOf(nic, Signal::kLinkUp);
    if (!own.empty() && !Coincide(own.back().to, last->to) && own.back().to > last->to) return std::nullopt;
    const std::optional<PartIndex> port = input.graph.FarEnd(nic);
    const Curve state = port ? input.series.CurveOf(*port, Signal::kLinkUp) : Curve();
    if (!port || state.empty()) continue;
    const auto up =
        std::find_if(state.rbegin(), state.rend(), [](const Point& point) { return point.value > 0; });
    if (up == state.rend()) continue;
    if (!Coincide(up->to, last->to) || state.back().to < std::max(up->to, last->to) + kSameMoment)
      return std::nullopt;
    drops.push_back({Layer::kPort,
                     fmt::format("{}, which faces it, has been down since", Spoken(input.graph, *port)),
                     state.back().origin});
  }
  if (drops.empty()) return std::nullopt;
  Suspect suspect = FellSilent(input, host, *last);
  // With one link, the cable may have failed, and have carried the readings too.
  suspect.sign = drops.size() > 1 ? Sign::kMeasured : Sign::kInferred;
  for (Fact& drop : drops) suspect.Corroborate(std::move(drop));
  return suspect;
}

Judgements JudgeHostsWithoutJob(const RuleInput& input) {
  Judgements out;
  for (const PartIndex host : input.graph.OfKind(PartKind::kHost)) {
    if (std::optional<Suspect> suspect = SilentWithItsLinks(input, host))
      out.suspects.push_back(std::move(*suspect));
  }
  // More have lost their switch.
  constexpr std::size_t kMostSilentHosts = 2;
  return out.suspects.size() > kMostSilentHosts ? Judgements() : out;
}

Judgements JudgeSilentHosts(const RuleInput& input) {
  if (!input.evidence.job) return JudgeHostsWithoutJob(input);
  Judgements out;
  const std::optional<Stop>& stop = input.symptom.stop;
  const FatalErrors& fatal = input.symptom.fatal;
  const bool own_reason = !fatal.origins.empty() && fatal.origins.front()->comm() == nullptr &&
                          fatal.origins.front()->cause != "host.down"_cause;
  if (!stop || !stop->onset || own_reason) return out;
  std::vector<std::pair<PartIndex, Silence>> silent;
  std::vector<Time> others_until;
  for (const PartIndex host : input.evidence.job->hosts) {
    std::vector<Silence> ends;
    const std::vector<Curve> vitals = VitalsOf(input, host);
    for (const Curve& curve : vitals) {
      if (const std::optional<Silence> silence = SilenceOf(curve, *stop->onset)) ends.push_back(*silence);
    }
    if (!vitals.empty() && ends.size() == vitals.size()) {
      silent.emplace_back(host, std::ranges::max(ends, {}, [](const Silence& one) { return one.last.to; }));
    } else if (!vitals.empty()) {
      others_until.push_back(vitals.front().back().to);
    }
  }
  // Hosts that fall silent together have lost a switch, or their scraper.
  if (silent.size() != 1 || others_until.empty()) return out;
  const auto& [host, silence] = silent.front();
  const auto spoke = [at = host](const ProcessFailure* error) {
    return error->speaker != Speaker::kScheduler && error->voice.host == at;
  };
  const Curve boots = input.series.CurveOf(host, Signal::kBootTime);
  // An exporter of GPUs may stop by itself, and readings that come back without a reboot were only lost.
  const bool rebooted = !boots.empty() && boots.back().value > boots.front().value + Seconds(kSameMoment);
  if (boots.empty() || (silence.until && !rebooted) || std::ranges::any_of(fatal.all, spoke) ||
      std::ranges::min(others_until) < silence.last.to + kSameMoment)
    return out;
  Suspect suspect = FellSilent(input, host, silence.last);
  suspect.effect.nature = Nature::kNormal;
  suspect.facts.front().text += fmt::format("; those of {} go on", Count(others_until.size(), "other host"));
  if (rebooted) suspect.Corroborate({Layer::kHost, "it came back with a new boot time", boots.back().origin});
  if (std::optional<Fact> lost = LostByItsPeers(input, host)) suspect.Corroborate(std::move(*lost));
  if (!suspect.supports.Has(Support::kSecondSignal)) suspect.sign = Sign::kInferred;
  out.suspects.push_back(std::move(suspect));
  return out;
}

}  // namespace

Rule SilentHostsRule() { return {{}, JudgeSilentHosts}; }

}  // namespace walkdown::inline diagnose
