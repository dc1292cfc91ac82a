// Per-rank compute times. Pipeline stages differ by design, so a rank is compared with its own stage.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "diagnose/localise/lateness.h"

namespace walkdown::inline diagnose {
namespace {

// ByteDance's study calls a job straggling from 10% up. Equal ranks in its traces agree within 2%.
constexpr double kLateRatio = 1.1;
// The last stage also computes the loss, which adds about 5% in a well-balanced job.
constexpr double kHeavyStageRatio = 1.2;
constexpr double kAlwaysSlowShare = 0.8;
constexpr std::size_t kFewestSteps = 5;

double Busy(const Work& work) { return Seconds(work.compute + work.paused); }

struct Comparison {
  const Work* work;
  double peers_seconds;

  double Ratio() const { return Busy(*work) / peers_seconds; }
};

// Each rank against the median of its stage in the same step. Of two, the faster is the reference.
std::vector<Comparison> CompareWithStage(const std::vector<Work>& all) {
  std::map<std::pair<std::int64_t, int>, std::vector<const Work*>> groups;
  for (const Work& work : all) {
    if (Busy(work) > 0 && !work.IsTraced()) groups[{work.step, work.stage}].push_back(&work);
  }
  std::vector<Comparison> comparisons;
  for (const auto& [key, members] : groups) {
    std::vector<double> seconds(members.size());
    std::ranges::transform(members, seconds.begin(), [](const Work* work) { return Busy(*work); });
    const double reference = Quantile(seconds, members.size() == 2 ? 0 : 0.5).value_or(1);
    for (const Work* const work : members) comparisons.push_back({work, reference});
  }
  return comparisons;
}

template <typename Projection>
double MedianOf(const std::vector<Comparison>& comparisons, Projection value) {
  std::vector<double> values(comparisons.size());
  std::ranges::transform(comparisons, values.begin(), value);
  return Median(std::move(values)).value_or(0);
}

void FindSlowRanks(const Evidence& evidence, const std::vector<Comparison>& comparisons, Lateness& lateness) {
  std::map<PartIndex, std::vector<Comparison>> by_rank;
  for (const Comparison& comparison : comparisons) by_rank[comparison.work->part].push_back(comparison);
  const auto is_late = [](const Comparison& comparison) { return comparison.Ratio() >= kLateRatio; };
  for (auto& [rank, steps] : by_rank) {
    // It may have turned slow part-way, but must then have stayed slow for a quarter of the trace.
    const std::size_t traced = steps.size();
    const auto start = std::ranges::adjacent_find(
        steps, [&](const Comparison& a, const Comparison& b) { return is_late(a) && is_late(b); });
    steps.erase(steps.begin(), start);
    const auto late = static_cast<std::size_t>(std::ranges::count_if(steps, is_late));
    if (late < std::max(kFewestSteps, traced / 4) ||
        static_cast<double>(late) < kAlwaysSlowShare * static_cast<double>(steps.size()))
      continue;
    const double own = MedianOf(steps, [](const Comparison& c) { return Busy(*c.work); });
    const double peers = MedianOf(steps, &Comparison::peers_seconds);
    const std::string text =
        fmt::format("{} computes for {} a step against {} for its stage, and is late in {} of {} steps",
                    Spoken(evidence.graph, rank), FormatDuration(FromSeconds(own)),
                    FormatDuration(FromSeconds(peers)), late, traced);
    lateness.ranks.push_back({.part = rank,
                              .share = 1 - peers / own,
                              .facts = {{Layer::kRank, text, steps.front().work->origin}}});
  }
}

std::optional<Late> FindHeavyStage(PartIndex job, const std::vector<Comparison>& comparisons) {
  std::map<int, std::vector<Comparison>> by_stage;
  for (const Comparison& comparison : comparisons) by_stage[comparison.work->stage].push_back(comparison);
  std::vector<std::pair<double, int>> loads;
  loads.reserve(by_stage.size());
  for (const auto& [stage, steps] : by_stage)
    loads.emplace_back(MedianOf(steps, &Comparison::peers_seconds), stage);
  if (loads.size() < 2) return std::nullopt;
  std::ranges::sort(loads);
  const auto [heaviest, stage] = loads.back();
  const double others = loads[(loads.size() - 1) / 2].first;
  if (heaviest < others * kHeavyStageRatio) return std::nullopt;
  const std::string text =
      fmt::format("the ranks of pipeline stage {} compute for {} a step against {} in the other stages",
                  stage, FormatDuration(FromSeconds(heaviest)), FormatDuration(FromSeconds(others)));
  return Late{.part = job,
              .share = 1 - others / heaviest,
              .facts = {{Layer::kRank, text, by_stage[stage].front().work->origin}}};
}

// The slowest rank of each step, leaving out those that are always slow.
void FindMovingLateness(PartIndex job, const std::vector<Comparison>& comparisons, Lateness& lateness) {
  std::map<std::int64_t, Comparison> slowest;
  for (const Comparison& comparison : comparisons) {
    if (std::ranges::find(lateness.ranks, comparison.work->part, &Late::part) != lateness.ranks.end())
      continue;
    Comparison& known = slowest.try_emplace(comparison.work->step, comparison).first->second;
    if (comparison.Ratio() > known.Ratio()) known = comparison;
  }
  std::vector<Comparison> late;
  std::map<PartIndex, std::size_t> turns;
  double lost = 0;
  double paused = 0;
  double total = 0;
  for (const auto& [step, comparison] : slowest) {
    total += Busy(*comparison.work);
    if (comparison.Ratio() < kLateRatio) continue;
    late.push_back(comparison);
    ++turns[comparison.work->part];
    lost += Busy(*comparison.work) - comparison.peers_seconds;
    paused += Seconds(comparison.work->paused);
  }
  const auto dominates = [&](const auto& rank) {
    return static_cast<double>(rank.second) > kAlwaysSlowShare * static_cast<double>(late.size());
  };
  if (late.size() < kFewestSteps || lost < total * (kLateRatio - 1) / 2 ||
      std::ranges::any_of(turns, dominates))
    return;
  const bool pauses = paused >= lost / 2;
  const std::string text = fmt::format(
      "in {} of {} steps the slowest rank takes {} longer than its stage, in {}; {} different ranks take "
      "turns",
      late.size(), slowest.size(), Percent(MedianOf(late, &Comparison::Ratio) - 1),
      pauses ? "garbage collection or data loading" : "computation", turns.size());
  std::optional<Late>& finding = pauses ? lateness.rotating : lateness.uneven;
  if (!finding) finding = Late{.part = job};
  finding->share += lost / total;
  finding->facts.push_back({Layer::kRank, text, late.front().work->origin});
}

}  // namespace

void LocaliseByWork(const Evidence& evidence, Lateness& lateness) {
  const std::vector<Comparison> comparisons = CompareWithStage(evidence.work);
  std::set<PartIndex> ranks;
  for (const Comparison& comparison : comparisons) ranks.insert(comparison.work->part);
  if (!evidence.job || ranks.size() < 2 || comparisons.size() < ranks.size() * kFewestSteps) return;
  lateness.measured = true;
  FindSlowRanks(evidence, comparisons, lateness);
  lateness.uneven = FindHeavyStage(evidence.job->part, comparisons);
  FindMovingLateness(evidence.job->part, comparisons, lateness);
}

}  // namespace walkdown::inline diagnose
