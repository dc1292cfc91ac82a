// Profilers' traces have every collective of every step. The rank that the others wait for spends the least
// time in them, which takes no common clock to see, and it waits for nobody in its other groups.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/episode.h"
#include "diagnose/localise/lateness.h"
#include "diagnose/significance.h"

namespace walkdown::inline diagnose {
namespace {

// Healthy GPUs of one model differ by up to about 3% in speed, so some rank is always a little late.
constexpr double kTracedLateShare = 0.05;
// A few steps do not show the job's noise.
constexpr std::size_t kStepsToShowNoise = 5;
constexpr double kLateShareOfFewSteps = 0.1;

// One rank in one step, in seconds.
struct Turn {
  const Work* work = nullptr;
  double lead = 0;    // By which its group-mates waited longer, in the group where that is most.
  double waited = 0;  // For others, in all its groups.
  std::size_t collectives = 0;
  std::size_t last_in = 0;

  double Share() const { return (lead - waited) / Seconds(work->length); }
};
using Turns = std::map<PartIndex, std::map<std::int64_t, Turn>>;  // By rank and step.

// Each rank's collectives of one group in one step, in their order.
using GroupInStep = std::map<PartIndex, std::map<std::uint64_t, double>>;

void AddGroup(const GroupInStep& ranks, std::int64_t step, Turns& turns) {
  const std::size_t count = ranks.begin()->second.size();
  // Where one rank has more of them, their order matches nothing.
  if (ranks.size() < 2 ||
      std::ranges::any_of(ranks, [&](const auto& rank) { return rank.second.size() != count; }))
    return;
  std::vector<double> totals;
  std::map<std::uint64_t, double> shortest;
  for (const auto& [rank, operations] : ranks) {
    double& total = totals.emplace_back();
    for (const auto& [operation, seconds] : operations) {
      total += seconds;
      double& least = shortest.try_emplace(operation, seconds).first->second;
      least = std::min(least, seconds);
    }
  }
  std::vector<double> sorted = totals;
  std::ranges::sort(sorted);
  auto total = totals.begin();
  for (const auto& [rank, operations] : ranks) {
    Turn& turn = turns[rank][step];
    turn.lead = std::max(turn.lead, sorted[sorted.size() / 2] - *total);
    turn.waited += *total++ - sorted.front();
    turn.collectives += count;
    for (const auto& [operation, seconds] : operations)
      turn.last_in += seconds == shortest[operation] ? 1 : 0;
  }
}

Turns MatchCollectives(const Evidence& evidence) {
  std::map<std::pair<std::int64_t, std::uint64_t>, GroupInStep> groups;
  for (const Collective& one : evidence.collectives) {
    if (one.traced_step)
      groups[{*one.traced_step, one.communicator}][one.part].emplace(one.operation, Seconds(one.duration));
  }
  Turns turns;
  for (const auto& [key, ranks] : groups) AddGroup(ranks, key.first, turns);
  for (const Work& work : evidence.work) {
    const auto rank = turns.find(work.part);
    if (work.IsTraced() && rank != turns.end() && rank->second.contains(work.step))
      rank->second[work.step].work = &work;
  }
  for (auto& [rank, steps] : turns)
    std::erase_if(steps, [](const auto& step) { return step.second.work == nullptr; });
  std::erase_if(turns, [](const auto& rank) { return rank.second.empty(); });
  return turns;
}

using TurnList = std::vector<const Turn*>;

template <typename Projection>
std::vector<double> FiguresOf(const TurnList& turns, Projection figure) {
  std::vector<double> figures;
  for (const Turn* const turn : turns) figures.push_back(std::invoke(figure, *turn));
  return figures;
}

template <typename Projection>
double UsualOf(const TurnList& turns, Projection figure) {
  return Median(FiguresOf(turns, figure)).value_or(0);
}

std::string TellSeconds(double seconds) { return FormatDuration(FromSeconds(seconds)); }

// "; app::attention takes 270 ms against 200 ms". Empty when no one name has much of the excess.
std::string LongestExcess(const TurnList& own, const TurnList& others, double excess) {
  std::string text;
  double most = excess / 4;
  for (const auto& entry : own.front()->work->longest) {
    const auto time = [&](const Turn& turn) {
      const auto found = turn.work->longest.find(entry.first);
      return found == turn.work->longest.end() ? 0 : Seconds(found->second);
    };
    const double here = UsualOf(own, time);
    const double there = UsualOf(others, time);
    if (here - there <= most) continue;
    most = here - there;
    text = fmt::format("; {} takes {} against {}", Excerpt(entry.first, 80), TellSeconds(here),
                       TellSeconds(there));
  }
  return text;
}

// What took the late ranks longer than the others.
void AddActivity(const TurnList& own, const TurnList& others, Late& late) {
  const auto computing = [](const Turn& turn) { return Seconds(turn.work->compute); };
  const auto loading = [](const Turn& turn) { return Seconds(turn.work->paused); };
  const double lead = UsualOf(own, &Turn::lead);
  const auto tell = [&](std::string_view what, auto figure, const std::string& detail) {
    late.facts.push_back(
        {Layer::kRank,
         fmt::format("it spends {} a step in {}, and the others {}{}", TellSeconds(UsualOf(own, figure)),
                     what, TellSeconds(UsualOf(others, figure)), detail),
         own.front()->work->origin});
  };
  const double more_computing = UsualOf(own, computing) - UsualOf(others, computing);
  const double more_loading = UsualOf(own, loading) - UsualOf(others, loading);
  const bool on_gpu = own.front()->work->kernels > 0;
  late.busy_with = RankActivity::kHost;
  if (more_loading >= std::max(lead / 2, more_computing)) {
    late.busy_with = RankActivity::kLoading;
    tell("data loading", loading, "");
  } else if (more_computing >= lead / 2) {
    if (on_gpu) late.busy_with = RankActivity::kKernels;
    tell(on_gpu ? "GPU kernels" : "the host's operators", computing,
         LongestExcess(own, others, more_computing));
  } else {
    tell(on_gpu ? "GPU kernels" : "operators", computing, ", so the time goes between them, on the host");
  }
}

double LeastLateShare(const std::vector<double>& shares, std::size_t ranks) {
  if (shares.size() < kStepsToShowNoise) return kLateShareOfFewSteps;
  const auto steps = static_cast<double>(shares.size());
  return std::max(kTracedLateShare, CriticalScore(static_cast<double>(ranks), steps - 1) *
                                        RobustDeviation(shares).value_or(0) / std::sqrt(steps));
}

Late AlwaysLateInTraces(const Graph& graph, PartIndex rank, const TurnList& own, const TurnList& others) {
  std::size_t collectives = 0;
  std::size_t last_in = 0;
  for (const Turn* const turn : own) {
    collectives += turn->collectives;
    last_in += turn->last_in;
  }
  Late late{
      .part = rank,
      .share = UsualOf(own, &Turn::Share),
      .facts = {{Layer::kCollective,
                 fmt::format("the others wait {} a step for {}, which is last in {} of {} collectives in {}",
                             TellSeconds(UsualOf(own, &Turn::lead)), Spoken(graph, rank), last_in,
                             collectives, Count(own.size(), "traced step")),
                 own.front()->work->origin}}};
  AddActivity(own, others, late);
  return late;
}

// Otherwise it may only have waited for a rank that has no trace.
bool SpendsTheTimeItself(const TurnList& own, const TurnList& others) {
  const auto busy = [](const Turn& turn) { return Seconds(turn.work->compute + turn.work->paused); };
  return UsualOf(own, busy) - UsualOf(others, busy) >= UsualOf(own, &Turn::lead) / 2;
}

// A rank that runs other kernels than its peers, as a pipeline's last stage does, has been given other work.
bool HasOtherWork(const TurnList& own, const TurnList& others) {
  const auto kernels = [](const Turn& turn) { return static_cast<double>(turn.work->kernels); };
  return std::abs(UsualOf(own, kernels) - UsualOf(others, kernels)) > 0.05 * UsualOf(others, kernels);
}

void FindTakingTurns(PartIndex job, const TurnList& others, Lateness& lateness) {
  std::map<std::int64_t, const Turn*> latest;
  for (const Turn* const turn : others) {
    const Turn*& known = latest.try_emplace(turn->work->step, turn).first->second;
    if (turn->Share() > known->Share()) known = turn;
  }
  TurnList late;
  std::set<PartIndex> ranks;
  double lost = 0;
  for (const auto& [step, turn] : latest) {
    if (turn->Share() < kLateShareOfFewSteps) continue;
    late.push_back(turn);
    ranks.insert(turn->work->part);
    lost += turn->Share() / static_cast<double>(latest.size());
  }
  if (late.size() < kSustainedPoints || lost < kTracedLateShare) return;
  Late turns{.part = job,
             .share = lost,
             .facts = {{Layer::kCollective,
                        fmt::format("in {} of {} traced steps the others wait {} for one rank; {} take turns",
                                    late.size(), latest.size(), TellSeconds(UsualOf(late, &Turn::lead)),
                                    Count(ranks.size(), "rank")),
                        late.front()->work->origin}}};
  AddActivity(late, others, turns);
  (turns.busy_with == RankActivity::kKernels ? lateness.uneven : lateness.rotating) = std::move(turns);
}

}  // namespace

void LocaliseByTraces(const Evidence& evidence, Lateness& lateness) {
  const Turns turns = MatchCollectives(evidence);
  if (!evidence.job || turns.size() < 2) return;
  Traced traced{.ranks = turns.size()};
  std::map<PartIndex, TurnList> late;
  TurnList others;
  std::vector<double> thresholds;
  for (const auto& [rank, steps] : turns) {
    TurnList own;
    for (const auto& [step, turn] : steps) own.push_back(&turn);
    const std::vector<double> shares = FiguresOf(own, &Turn::Share);
    const double least = thresholds.emplace_back(LeastLateShare(shares, turns.size()));
    if (Quantile(shares, shares.size() < kStepsToShowNoise ? 0 : 0.3) >= least) {
      late.emplace(rank, std::move(own));
    } else {
      others.insert(others.end(), own.begin(), own.end());
    }
    traced.steps = std::max(traced.steps, steps.size());
  }
  traced.smallest_detectable = Median(std::move(thresholds)).value_or(0);
  lateness.traced = traced;
  lateness.measured = true;
  for (const auto& [rank, own] : late) {
    if (turns.size() < evidence.job->size && !SpendsTheTimeItself(own, others)) continue;
    Late one = AlwaysLateInTraces(evidence.graph, rank, own, others);
    if (!HasOtherWork(own, others)) {
      lateness.ranks.push_back(std::move(one));
    } else if (!lateness.uneven) {
      one.part = evidence.job->part;
      lateness.uneven = std::move(one);
    }
  }
  if (late.empty()) FindTakingTurns(evidence.job->part, others, lateness);
}

}  // namespace walkdown::inline diagnose
