// When a job slows, the GPUs that wait do less work a second. The one they wait for does not. A host that
// waits for its input shows the reverse in utilisation, since waiting in a collective counts as busy.
#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include "base/statistics.h"
#include "diagnose/episode.h"
#include "diagnose/localise/duties.h"
#include "diagnose/localise/lateness.h"
#include "diagnose/significance.h"

namespace walkdown::inline diagnose {
namespace {

// Utilisation is in whole percent.
constexpr double kSmallestDeparture = 0.012;

// Adds to what the timings found, or stands in for them where there are none.
void Note(std::vector<Late>& known, Late late, bool timings_exist) {
  if (const auto found = std::ranges::find(known, late.part, &Late::part); found != known.end()) {
    if (timings_exist) found->facts.push_back(late.facts.front());
  } else if (!timings_exist) {
    known.push_back(std::move(late));
  }
}

// Timings between hosts may name only the host, which this narrows to a rank.
void NoteRank(const Graph& graph, PartIndex host, Late rank, Lateness& lateness) {
  const auto late_host = std::ranges::find(lateness.hosts, host, &Late::part);
  const auto on_host = [&](const Late& late) { return graph.HostOf(late.part) == host; };
  if (!lateness.measured || late_host == lateness.hosts.end() || lateness.hosts.size() > 1 ||
      std::ranges::any_of(lateness.ranks, on_host)) {
    Note(lateness.ranks, std::move(rank), lateness.measured);
    return;
  }
  rank.share = late_host->share;
  rank.facts.insert(rank.facts.begin(), late_host->facts.front());
  lateness.ranks.push_back(std::move(rank));
}

// Returns whether there were enough samples to judge by.
bool LocaliseWithin(const Evidence& evidence, const Symptom& symptom, const Slowdown& slowdown,
                    const Interval& slow, Lateness& lateness) {
  const Graph& graph = evidence.graph;
  const Duties work = MeasureWork(evidence, symptom, slowdown.span.from, slow);
  const Duties utilisation =
      MeasureDuties(evidence, symptom, slowdown.span.from, slow, Signal::kGpuUtilisation);
  const double smallest = std::max(kSmallestDeparture, slowdown.LostShare() / 3);
  // A live job is looked at again and again, and each look is another chance.
  constexpr double kLooks = 100;
  const double score = CriticalScore(kLooks * static_cast<double>(work.by_gpu.size()),
                                     static_cast<double>(work.by_gpu.size() * kSustainedPoints));
  const auto late = [&](PartIndex part, const Duties& duties, PartIndex gpu, std::string_view name) {
    const Duty& duty = duties.by_gpu.at(gpu);
    const std::string text = fmt::format("{} of {} went from {} to {}; {} peers are at {}", name,
                                         Spoken(graph, gpu), Figure(duty.before), Figure(duty.during),
                                         duties.by_gpu.size() - 1, Figure(duties.usual_during));
    return Late{.part = part, .onset = slow.from, .facts = {{Layer::kRank, text, duty.origin}}};
  };

  for (const PartIndex host : graph.OfKind(PartKind::kHost)) {
    std::vector<PartIndex> gpus = graph.Children(host, PartKind::kGpu);
    const bool has_several = gpus.size() > 1;
    std::erase_if(gpus, [&](PartIndex gpu) { return !work.by_gpu.contains(gpu); });
    if (gpus.empty()) continue;
    const auto starved = [&](PartIndex gpu) {
      return utilisation.Departure(gpu) <= -std::max(smallest, score * utilisation.error);
    };
    const auto overworked = [&](PartIndex gpu) {
      return work.Departure(gpu) >= std::max(smallest, score * work.error);
    };
    const std::string_view name =
        work.signal == Signal::kGpuPower ? "power in watts" : Describe(work.signal).name;
    if (std::ranges::all_of(gpus, starved)) {
      Note(lateness.hosts, late(host, utilisation, gpus.front(), "utilisation"), lateness.measured);
    } else if (has_several && std::ranges::all_of(gpus, overworked)) {
      Note(lateness.hosts, late(host, work, gpus.front(), name), lateness.measured);
    } else {
      for (const PartIndex gpu : gpus) {
        // Hosts are sampled at different moments, so it must also stand out from its own host's other GPUs.
        const auto well_below = [&](PartIndex other) {
          return work.Departure(gpu) - work.Departure(other) >= std::max(smallest, work.Departure(gpu) / 2);
        };
        if (!overworked(gpu) ||
            2 * static_cast<std::size_t>(std::ranges::count_if(gpus, well_below)) < gpus.size() - 1)
          continue;
        for (const Edge& edge : graph.To(gpu, EdgeKind::kRunsOn))
          NoteRank(graph, host, late(edge.from, work, gpu, name), lateness);
      }
    }
  }
  return !work.by_gpu.empty();
}

}  // namespace

void LocaliseByDuty(const Evidence& evidence, const Symptom& symptom, Lateness& lateness) {
  if (!symptom.slowdown || !symptom.slowdown->sustained) return;
  const Slowdown& slowdown = *symptom.slowdown;
  if (slowdown.course != Course::kSteady) {
    lateness.measured |= LocaliseWithin(evidence, symptom, slowdown, slowdown.span, lateness);
    return;
  }
  bool measured = false;
  for (std::size_t i = 0; i < slowdown.shifts.size(); ++i) {
    const Interval level{slowdown.shifts[i],
                         i + 1 < slowdown.shifts.size() ? slowdown.shifts[i + 1] : slowdown.span.to};
    measured |= LocaliseWithin(evidence, symptom, slowdown, level, lateness);
  }
  lateness.measured |= measured;
}

}  // namespace walkdown::inline diagnose
