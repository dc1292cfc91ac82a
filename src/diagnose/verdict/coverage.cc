#include "diagnose/verdict/coverage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"

namespace walkdown::inline diagnose {
namespace {

std::string PartCounts(const Graph& graph, const std::set<PartIndex>& parts) {
  const std::map<PartKind, std::string_view> nouns{
      {PartKind::kGpu, "GPU"}, {PartKind::kNic, "NIC"}, {PartKind::kNvlink, "NVLink"}};
  std::map<PartKind, std::size_t> counts;
  for (const PartIndex part : parts) ++counts[graph[part].kind];
  std::vector<std::string> tallies;
  for (const auto& [kind, count] : counts) {
    if (kind == PartKind::kJob) return "the job's own records";
    tallies.push_back(kind == PartKind::kSwitch && count > 1
                          ? fmt::format("{} switches", count)
                          : Count(count, nouns.contains(kind) ? nouns.at(kind) : ToString(kind)));
  }
  return Join(tallies, " and ");
}

// Empty for a cause that is not a matter of hosts.
std::vector<std::string> UncheckedHosts(const RuleInput& input, const std::set<PartIndex>& checked) {
  std::set<PartIndex> hosts;
  for (const PartIndex part : checked) {
    if (const std::optional<PartIndex> host = input.graph.HostOf(part)) hosts.insert(*host);
  }
  std::vector<std::string> names;
  const bool whole_job = input.evidence.job && checked.contains(input.evidence.job->part);
  for (const PartIndex host :
       hosts.empty() || whole_job ? std::vector<PartIndex>() : HostsInScope(input.evidence)) {
    if (!hosts.contains(host)) names.push_back(input.graph[host].name);
  }
  return names;
}

// The job's hosts whose readings end well before their peers' or its own steps do, while it still runs.
std::set<PartIndex> FallenSilent(const Evidence& evidence) {
  // Scrapes are missed now and then, and an agent's pushes are retried.
  constexpr std::int64_t kMissedSamples = 4;
  constexpr Duration kShortestSilence = 20s;
  if (!evidence.job) return {};
  std::map<PartIndex, Time> due;
  Time newest;
  Time oldest = Interval{}.to;
  for (const PartIndex host : evidence.job->hosts) {
    for (const PartIndex gpu : evidence.graph.Children(host, PartKind::kGpu)) {
      for (const Signal signal : kGpuVitals) {
        for (const Series& series : evidence.series.Of(gpu, signal)) {
          if (!series.dated || series.times.size() <= kMostSnapshots) continue;
          const Time last = series.times.back();
          const Duration spacing = last - series.times[series.times.size() - 2];
          due[host] = std::max(due[host], last + std::max(kMissedSamples * spacing, kShortestSilence));
          newest = std::max(newest, last);
          oldest = std::min(oldest, series.times.front());
        }
      }
    }
  }
  // A log's clock is seldom measured, and the last scrape comes before the last step.
  constexpr Duration kLogAhead = 2min;
  std::optional<Time> worked = evidence.job->state.empty() ? std::nullopt : evidence.job->end;
  if (!evidence.steps.empty()) worked = std::max(worked, evidence.steps.back().time);
  // A whole job that follows the metrics within the day, and would fit in them, is on the clock of another
  // zone.
  const std::optional<Time> began = evidence.steps.empty() || !evidence.steps.front().time
                                        ? evidence.job->start
                                        : evidence.steps.front().time;
  const bool other_zone = began && worked && *began > newest && *worked - newest < 14h &&
                          *worked - *began <= newest - oldest + kLogAhead;
  if (worked && !other_zone) newest = std::max(newest, *worked - kLogAhead);
  std::set<PartIndex> silent;
  for (const auto& [host, time] : due) {
    if (time < std::min(newest, evidence.job->Lifetime().to)) silent.insert(host);
  }
  return silent;
}

}  // namespace

std::vector<PartIndex> HostsInScope(const Evidence& evidence) {
  if (evidence.IsNodeCheck()) {
    const std::set<PartIndex> tested = TestedHosts(evidence);
    return {tested.begin(), tested.end()};
  }
  if (const std::optional<PartIndex> host = evidence.job ? std::nullopt : FocusHost(evidence)) return {*host};
  if (!evidence.job || evidence.job->hosts.empty()) return evidence.graph.OfKind(PartKind::kHost);
  return {evidence.job->hosts.begin(), evidence.job->hosts.end()};
}

bool HasGpuTelemetry(const Evidence& evidence, PartIndex host) {
  return std::ranges::any_of(evidence.graph.Children(host, PartKind::kGpu), [&](PartIndex gpu) {
    return std::ranges::any_of(kGpuVitals,
                               [&](Signal signal) { return !evidence.series.Of(gpu, signal).empty(); });
  });
}

std::vector<std::string> BlindHosts(const Evidence& evidence) {
  const std::set<PartIndex> silent = FallenSilent(evidence);
  std::vector<std::string> blind;
  for (const PartIndex host : HostsInScope(evidence)) {
    if (!evidence.graph[host].unnamed && (!HasGpuTelemetry(evidence, host) || silent.contains(host)))
      blind.push_back(evidence.graph[host].name);
  }
  return blind;
}

void AccountForCauses(const RuleInput& input, const Judgements& judgements,
                      const std::vector<Ruling>& rulings, Verdict& verdict) {
  for (const CauseSpec& spec : input.catalogue.causes()) {
    const auto note = [&](std::string text) { return CauseNote{spec.id, std::move(text), spec.shown_by}; };
    const auto seen =
        std::ranges::find_if(rulings, [&](const Ruling& one) { return one.suspect.cause == spec.id; });
    const auto checked = judgements.checked.find(spec.id);
    if (const auto& off = input.catalogue.changes().turned_off; off.contains(spec.id)) {
      verdict.not_checked.push_back(note(fmt::format("the site's rule {} removed", off.at(spec.id))));
    } else if (seen != rulings.end()) {
      if (seen->role == Role::kDismissed)
        verdict.ruled_out.push_back(
            note(fmt::format("seen at {}, but {}", Spoken(input.graph, seen->suspect.part), seen->Why())));
    } else if (checked == judgements.checked.end() ||
               std::ranges::count(judgements.doubts, spec.id, &Doubt::cause) > 0) {
      verdict.not_checked.push_back(note(spec.texts.needs));
    } else if (const std::vector<std::string> missing = UncheckedHosts(input, checked->second);
               !missing.empty()) {
      verdict.not_checked.push_back(
          note(fmt::format("{}, from {}", spec.texts.needs, CompressHostList(missing))));
    } else {
      verdict.ruled_out.push_back(note("no sign of it in " + PartCounts(input.graph, checked->second)));
    }
  }
}

}  // namespace walkdown::inline diagnose
