// rank.stuck. The ranks that report a timeout are the ones that waited. The stuck one is silent.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"
#include "diagnose/rules/wait_graph.h"

/// @rules `rank.stuck`
/// - The suspect is the rank that others wait for and that waits for nobody, or the one that they report
///   missing, or the one that RAS finds behind or missing.
/// - It may also be the only rank whose stack is outside a collective, the only one with no timeout, or the
///   only one whose GPU is idle.
/// - A rank is never suspected because its dump is missing. Its silence counts only in a log that shows the
///   job's start or its steps.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kRankStuck("rank.stuck");

CauseSpec RankStuckCause() {
  return {.id = kRankStuck,
          .texts =
              {.predicate = "stalled while the other ranks wait for it",
               .needs = "flight-recorder dumps, or the watchdog lines of all ranks",
               .confirm =
                   "`py-spy dump` on this rank shows it outside the collective. It does not disturb the job.",
               .action = "Save this rank's stack and log, then restart the job. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kRankTimings,
          .needs = {{kJobEnvironment, "TORCH_NCCL_TRACE_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1"}},
          .classes = {CauseClass::kLastResort},
          .follows_from = {{Reach::kWholeJob, {CauseClass::kKillsProcess, CauseClass::kCutsTraffic}},
                           {Reach::kDevice, {"storage.slow"_cause}}}};
}

// The launcher kills ranks before they print, so silence singles a rank out only when nearly all others
// spoke.
bool FewEnough(std::size_t ranks, std::size_t of) {
  return ranks > 0 && 3 * ranks <= of && ranks <= std::max<std::size_t>(2, of / 64);
}

std::map<PartIndex, Fact> SilentRanks(const RuleInput& input, const Job& job) {
  std::set<PartIndex> reporters;
  std::optional<Origin> origin;
  for (const ProcessFailure* const error : input.symptom.fatal.all) {
    if (!error->IsTimeout() || input.graph[error->part].kind != PartKind::kRank) continue;
    reporters.insert(error->part);
    if (!origin) origin = error->origin;
  }
  std::map<PartIndex, Fact> silent;
  // In a paste that lacks the job's start, a rank's lines may just have been left out.
  const bool whole = job.size_stated || !input.evidence.steps.empty();
  if (!origin || !whole || !FewEnough(job.size - reporters.size(), job.size)) return silent;
  for (const PartIndex rank : input.graph.OfKind(PartKind::kRank)) {
    if (reporters.contains(rank)) continue;
    const std::string text = fmt::format("{} logged no timeout; {} of the {} ranks did",
                                         Spoken(input.graph, rank), reporters.size(), job.size);
    silent.emplace(rank, Fact{Layer::kRank, text, *origin});
  }
  return silent;
}

// Some libraries say whom they wait for. A rank that is missing from every such report is stuck.
std::map<PartIndex, Fact> AbsentRanks(const RuleInput& input, const Job& job) {
  std::map<int, std::size_t> mentions;
  Errors reports;
  for (const ProcessFailure* const error : input.symptom.fatal.all) {
    if (error->comm() == nullptr || error->comm()->absent.empty()) continue;
    reports.push_back(error);
    for (const int rank : error->comm()->absent) ++mentions[rank];
  }
  std::map<PartIndex, Fact> absent;
  for (const auto& [number, count] : mentions) {
    const std::optional<PartIndex> rank =
        count >= reports.size() ? FindRank(input.graph, job, number) : std::nullopt;
    if (rank) absent.emplace(*rank, Retell(input.graph, *reports.front()));
  }
  // When all but one are missing, it is that one that went astray.
  if (absent.size() > std::max<std::size_t>(2, job.size / 64) ||
      (absent.size() > 1 && absent.size() + 1 == job.size))
    absent.clear();
  return absent;
}

// A GPU that waits in a collective reads 100% busy. One whose rank is stuck on the CPU reads 0%.
std::map<PartIndex, Fact> IdleRanks(const RuleInput& input, Time onset) {
  const Interval hang{onset + 1min, onset + 5min};
  std::map<PartIndex, Origin> idle;
  std::size_t spinning = 0;
  for (const PartIndex rank : input.graph.OfKind(PartKind::kRank)) {
    for (const Edge& edge : input.graph.From(rank, EdgeKind::kRunsOn)) {
      const Curve utilisation = Within(input.series.CurveOf(edge.to, Signal::kGpuUtilisation), hang);
      const std::optional<double> level = MedianWithin(utilisation, hang);
      if (level && *level < 0.1) idle.emplace(rank, utilisation.front().origin);
      if (level > 0.9) ++spinning;
    }
  }
  std::map<PartIndex, Fact> ranks;
  if (!FewEnough(idle.size(), idle.size() + spinning)) return ranks;
  for (const auto& [rank, origin] : idle) {
    ranks.emplace(rank, Fact{Layer::kGpu,
                             fmt::format("the GPU of {} is idle in the hang; {} others spin at 100%",
                                         Spoken(input.graph, rank), spinning),
                             origin});
  }
  return ranks;
}

// The rank that the event names, else the only one with its pid.
std::optional<PartIndex> RankOf(const Graph& graph, const Event& event) {
  if (graph[event.part].kind == PartKind::kRank) return event.part;
  std::vector<PartIndex> ranks = graph.OfKind(PartKind::kRank);
  std::erase_if(ranks, [&](PartIndex rank) { return !event.pid || graph[rank].pid != event.pid; });
  return ranks.size() == 1 ? std::optional(ranks.front()) : std::nullopt;
}

std::map<PartIndex, Fact> RanksWith(const RuleInput& input, EventKind kind, std::string_view lead) {
  std::map<PartIndex, Fact> ranks;
  for (const Event& event : input.evidence.events) {
    if (const std::optional<PartIndex> rank = event.kind == kind ? RankOf(input.graph, event) : std::nullopt)
      ranks.emplace(*rank,
                    Fact{Layer::kRank, fmt::format("{} {}{}", Spoken(input.graph, *rank), lead, event.text),
                         event.origin});
  }
  return ranks;
}

// A stuck rank holds back those of its other communicators, so of many that are behind none is named.
std::map<PartIndex, Fact> RanksThatRasNames(const RuleInput& input, const Job& job) {
  std::map<PartIndex, Fact> ranks = RanksWith(input, EventKind::kRankMissing, "");
  if (ranks.empty()) ranks = RanksWith(input, EventKind::kRankBehind, "");
  if (ranks.size() > std::max<std::size_t>(2, job.size / 64)) ranks.clear();
  return ranks;
}

std::map<PartIndex, Fact> RanksElsewhere(const RuleInput& input) {
  const auto dumps = [&](EventKind kind) {
    return static_cast<std::size_t>(std::ranges::count(input.evidence.events, kind, &Event::kind));
  };
  const std::size_t elsewhere = dumps(EventKind::kStackElsewhere);
  if (!FewEnough(elsewhere, elsewhere + dumps(EventKind::kStackWaiting))) return {};
  return RanksWith(input, EventKind::kStackElsewhere,
                   "is in no collective while the others wait: its Python stack ends in ");
}

Judgements JudgeStuckRanks(const RuleInput& input) {
  Judgements out;
  if (!input.evidence.job) return out;
  const Job& job = *input.evidence.job;
  const std::optional<Stop>& stop = input.symptom.stop;
  // A job that makes progress, or that failed without waiting, has no stuck rank.
  if (stop ? !stop->hung && !input.symptom.fatal.origins.empty() : input.symptom.pace_measured)
    out.checked[kRankStuck].insert(job.part);
  if (!stop || (!stop->hung && input.evidence.recorders.empty())) return out;

  std::map<PartIndex, Suspect> suspects;
  const std::array views{FindAwaitedRanks(input.evidence.recorders),
                         RanksThatRasNames(input, job),
                         AbsentRanks(input, job),
                         RanksElsewhere(input),
                         SilentRanks(input, job),
                         stop->onset ? IdleRanks(input, *stop->onset) : std::map<PartIndex, Fact>()};
  for (const std::map<PartIndex, Fact>& view : views) {
    // The best view that names any rank decides, and the others can only agree.
    const bool decides = suspects.empty();
    for (const auto& [rank, fact] : view) {
      if (decides) {
        const Sign sign = &view <= &views[2] ? Sign::kReported : Sign::kInferred;
        suspects.emplace(rank, Suspect{.cause = kRankStuck,
                                       .part = rank,
                                       .sign = sign,
                                       .onset = stop->onset,
                                       .effect = {.harm = Harm::kStops, .nature = Nature::kNormal},
                                       .supports = Supports().Add(Support::kTiedToStop),
                                       .facts = {fact}});
      } else if (const auto known = suspects.find(rank); known != suspects.end()) {
        known->second.Corroborate(fact);
      }
    }
  }
  const Errors& errors = input.symptom.fatal.all;
  const auto wait = std::ranges::find_if(errors, [](const ProcessFailure* error) {
    return error->IsTimeout() && !error->comm()->absent.empty();
  });
  for (auto& [rank, suspect] : suspects) {
    if (wait != errors.end()) suspect.quote = (*wait)->text;
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule StuckRanksRule() { return {{RankStuckCause()}, JudgeStuckRanks}; }

}  // namespace walkdown::inline diagnose
