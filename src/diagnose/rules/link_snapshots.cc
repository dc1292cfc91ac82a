// What one reading of a port says. A counter holds everything since its last reset, and a port that is down
// may be unused, so either alone is a symptom.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/registry.h"
#include "model/catalogue/hardware_norms.h"

/// @rules What one reading of a bus or a port shows
/// A symptom is quoted in an inconclusive verdict, and names no part.
///
/// - In `lspci`, `rev ff` or `Unknown header type 7f` on a GPU or a NIC is a fault. ACS is a symptom in a
///   paste that is about ACS, and harmless in a whole listing.
/// - A narrow PCIe link is a fault on an SXM or OAM GPU, or beside three like cards at full width. At a
///   quarter of its width it is a fault that drains nothing. Any other is a symptom, or a warning in a whole
///   listing. An idle GPU's speed, virtual functions and bridges are harmless.
/// - A whole list of GPUs shows a fault of the host when it has seven of a model that is built in fours and
///   eights, or fewer than two like hosts have. Fewer than one like host has is a symptom. Half as many is
///   harmless.
/// - An InfiniBand port that is down with a LID and an SM LID is a fault. One that is Initializing has no
///   subnet manager, which is `config.network`. Polling with no LID is a symptom beside three active ports of
///   its kind, and so is a paste in which all ports are down. Disabled with no LID, unused switch ports and
///   `Down` in `ibdev2netdev` are harmless.
/// - A port's rate is a fault with `Could be` in `iblinkinfo`, on one lane, at SDR, below what both ends
///   advertise, or as the slow one of a host's four or eight like adapters. That last is only a symptom at
///   full width and with an unknown type. A ninth adapter is harmless, and so is one of another type or link
///   layer.
/// - A cable, module or signal fault that `ethtool` or `mlxlink` names is a fault that drains nothing. A bit
///   error ratio above 1e-12 after correction is a symptom. The raw ratio is harmless.
/// - One count of 1,000 errors is a fault beside a cable error of that NIC. Alone it is a symptom, as are
///   {kHeavyDropCount} drops. Any count is harmless while the work keeps its pace.
/// - In nccl-tests, `#wrong` above zero and values out of bounds are symptoms, except for the rounding error
///   of old versions.

namespace walkdown::inline diagnose {
namespace {

// Each restart of either end adds a drop or two, and a port is seldom restarted this often between resets.
constexpr double kHeavyDropCount = 50;
// Of a whole fabric's counters, the verdict quotes the worst.
constexpr std::size_t kWorstCountsQuoted = 3;

struct CountedEnd {
  PartIndex end{};
  double count = 0;
  Fact fact;
};

// Readings with dates give a rate, which the rules for counters judge.
bool GivesNoRate(const Series& series) { return !series.dated || series.values.size() == 1; }

std::vector<CountedEnd> HeavyCounts(const RuleInput& input, std::initializer_list<Signal> signals,
                                    double heavy) {
  std::vector<CountedEnd> counted;
  std::set<PartIndex> ends;
  for (const Signal signal : signals) {
    for (const PartIndex end : input.series.PartsWith(signal)) {
      const std::optional<Reading> count = input.series.Latest(end, signal);
      if (!count || count->value < heavy || !std::ranges::all_of(input.series.Of(end, signal), GivesNoRate) ||
          input.path.Holds(end) == OnPath::kNo || !ends.insert(end).second)
        continue;
      counted.push_back({end,
                         count->value,
                         {LayerOfEnd(input.graph, end),
                          fmt::format("{} has counted {:.0f} {}{} since its counters were reset",
                                      Spoken(input.graph, end), count->value, Describe(signal).name,
                                      signal == Signal::kFrameErrors ? " (CRC errors)" : ""),
                          count->origin}});
    }
  }
  std::ranges::stable_sort(counted, std::greater(), &CountedEnd::count);
  return counted;
}

// The kernel names a NIC by its PCI address, and ethtool by its interface. With nothing to join the two, they
// may be one.
bool MayBeOneNic(const Graph& graph, PartIndex counted, PartIndex logged) {
  if (counted == logged) return true;
  const Part& other = graph[logged];
  const bool by_address = other.kind == PartKind::kNic && other.pci && other.label == ToString(*other.pci);
  return graph.HostOf(counted) && graph.HostOf(counted) == graph.HostOf(logged) && !graph[counted].pci &&
         (by_address || other.kind == PartKind::kHost);
}

void JudgeErrorCounts(const RuleInput& input, Judgements& out) {
  constexpr CauseId kErrors("link.errors");
  std::vector<const Event*> cable_errors;
  for (const Event& event : input.evidence.events) {
    if (event.kind == EventKind::kCondition && event.weight != Weight::kClear && StillMatters(input, event) &&
        (event.cause == kErrors || event.cause == "link.down"_cause))
      cable_errors.push_back(&event);
  }
  std::set<const Event*> matched;
  std::size_t quoted = 0;
  for (const auto& [end, count, fact] :
       HeavyCounts(input, {Signal::kFrameErrors, Signal::kSymbolErrors}, kHeavyErrorCount)) {
    // Another tool has to say it: mlxlink's error ratio is worked out from the same counter.
    const auto error = std::ranges::find_if(cable_errors, [&](const Event* event) {
      const bool own_word = event->part == end && event->weight == Weight::kSymptom &&
                            event->origin.source == fact.origin.source;
      return !own_word && !matched.contains(event) && MayBeOneNic(input.graph, end, event->part);
    });
    if (error == cable_errors.end()) {
      if (++quoted <= kWorstCountsQuoted) out.doubts.push_back({kErrors, fact});
      continue;
    }
    matched.insert(*error);
    Suspect suspect{.cause = kErrors,
                    .part = input.LinkAt(end, {}),
                    .effect = {.harm = Harm::kSlows},
                    .facts = {fact},
                    .spares_host = (*error)->part != end};
    suspect.Corroborate(Retell(input, **error));
    out.suspects.push_back(std::move(suspect));
  }
}

// Somebody who shows only ports that are down is asking about those.
void JudgePortsThatAreAllDown(const RuleInput& input, Judgements& out) {
  std::map<std::optional<PartIndex>, std::optional<Fact>> by_host;
  for (const PartIndex nic : input.series.PartsWith(Signal::kLinkUp)) {
    const std::optional<Reading> state = input.series.Latest(nic, Signal::kLinkUp);
    if (!state || input.graph[nic].kind != PartKind::kNic) continue;
    const Fact fact{Layer::kNic,
                    fmt::format("{} has no active link, and may be unused", Spoken(input.graph, nic)),
                    state->origin};
    std::optional<Fact>& first = by_host.try_emplace(input.graph[nic].parent, fact).first->second;
    if (state->value > 0) first.reset();
  }
  for (const Event& event : input.evidence.events) {
    if (event.kind == EventKind::kCondition) by_host.erase(input.graph.HostOf(event.part));
  }
  for (const auto& [host, fact] : by_host) {
    if (fact) out.doubts.push_back({"link.down"_cause, *fact});
  }
}

Judgements JudgeLinkSnapshots(const RuleInput& input) {
  Judgements out;
  const Symptom& symptom = input.symptom;
  // Work that keeps its pace shows that the counts are old. A check asks only how the node is now.
  if ((symptom.pace_measured && !symptom.slowdown && !symptom.stop) || input.evidence.IsNodeCheck())
    return out;
  JudgeErrorCounts(input, out);
  const std::vector<CountedEnd> drops = HeavyCounts(input, {Signal::kLinkDowns}, kHeavyDropCount);
  for (const CountedEnd& one : std::span(drops).first(std::min(drops.size(), kWorstCountsQuoted)))
    out.doubts.push_back({"link.flap"_cause, one.fact});
  if (!input.evidence.job && !input.evidence.window) JudgePortsThatAreAllDown(input, out);
  return out;
}

}  // namespace

Rule LinkSnapshotsRule() { return {{}, JudgeLinkSnapshots}; }

}  // namespace walkdown::inline diagnose
