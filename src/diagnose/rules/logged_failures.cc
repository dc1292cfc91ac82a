// The error that ended a job, as its log or its scheduler gives it. A signature names the cause, and the
// cause's own definition says which part answers for it.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "diagnose/rules/registry.h"
#include "diagnose/symptom/origins.h"

namespace walkdown::inline diagnose {
namespace {

// Where the origins are.
struct Spread {
  std::set<int> ranks;
  std::set<PartIndex> hosts;

  explicit Spread(const Errors& origins) {
    for (const ProcessFailure* const origin : origins) {
      if (origin->rank) ranks.insert(*origin->rank);
      if (origin->voice.host) hosts.insert(*origin->voice.host);
    }
  }
};

std::optional<PartIndex> OnlyRank(const RuleInput& input, const Job& job, const Spread& spread) {
  return spread.ranks.size() == 1 ? FindRank(input.graph, job, *spread.ranks.begin()) : std::nullopt;
}

// The NIC that most of the failed transfers were sent to.
std::optional<PartIndex> UnansweringNic(const RuleInput& input, const Errors& origins) {
  std::map<std::string_view, std::size_t> sent_to;
  for (const ProcessFailure* const origin : origins) {
    if (origin->comm() != nullptr && !origin->comm()->peer.empty()) ++sent_to[origin->comm()->peer];
  }
  for (const PartIndex nic : input.graph.OfKind(PartKind::kNic)) {
    for (const std::string& address : input.graph[nic].ip_addresses) {
      if (const auto sent = sent_to.find(address); sent != sent_to.end() && 2 * sent->second > origins.size())
        return nic;
    }
  }
  return std::nullopt;
}

std::optional<PartIndex> Locate(const RuleInput& input, const Job& job, Locus locus, const Errors& origins,
                                const Spread& spread) {
  const Graph& graph = input.graph;
  const std::optional<PartIndex> rank = OnlyRank(input, job, spread);
  const std::optional<PartIndex> host =
      spread.hosts.size() == 1 ? std::optional(*spread.hosts.begin()) : std::nullopt;
  const auto about =
      std::ranges::find_if(origins, [&](const ProcessFailure* origin) { return origin->part != job.part; });
  switch (locus) {
    case Locus::kRank: return rank;
    case Locus::kJob: break;
    case Locus::kHostIfAlone:
      return job.hosts.size() > 1 &&
                     std::ranges::all_of(
                         origins, [](const ProcessFailure* origin) { return origin->voice.host.has_value(); })
                 ? host
                 : std::nullopt;
    case Locus::kHost:
      // The scheduler's record of a job on one host can mean no other.
      if (about == origins.end() && origins.front()->is_state && job.hosts.size() == 1)
        return *job.hosts.begin();
      if (about == origins.end()) break;
      if (graph[(*about)->part].kind == PartKind::kNic) return input.LinkAt((*about)->part, (*about)->time);
      return (*about)->voice.host && (host || (*about)->speaker == Speaker::kScheduler) ? (*about)->voice.host
                                                                                        : rank;
    case Locus::kGpu:
      for (const Edge& edge : rank ? graph.From(*rank, EdgeKind::kRunsOn) : std::vector<Edge>())
        return edge.to;
      if (rank) return rank;
      // Ranks whose host is unknown may be on any.
      return std::ranges::all_of(
                 origins, [](const ProcessFailure* origin) { return origin->voice.host || !origin->rank; })
                 ? host
                 : std::nullopt;
    case Locus::kPeerLink:
      if (const std::optional<PartIndex> nic = UnansweringNic(input, origins))
        return input.LinkAt(*nic, origins.front()->time);
  }
  return std::nullopt;
}

// "raised an error at train.py:39, on 8 ranks, first rank 3 on node06"
std::string Predicate(const RuleInput& input, const CauseSpec& spec, PartIndex part,
                      const ProcessFailure& first, const Spread& spread) {
  const Graph& graph = input.graph;
  std::string text = first.predicate.empty() ? spec.texts.predicate : first.predicate;
  if (spec.locus == Locus::kHost && graph[part].kind == PartKind::kJob && first.predicate.empty())
    text = "had a host that " + text;
  if (spec.locus == Locus::kGpu && graph[part].kind != PartKind::kGpu) text = "had a GPU that " + text;
  if (first.exception() != nullptr && !first.exception()->place.empty())
    text += " at " + first.exception()->place;
  if (first.part == part || spec.Is(CauseClass::kOutsideEnding) || graph[first.part].kind == PartKind::kJob)
    return text;
  if (spread.ranks.size() > 1)
    return fmt::format("{}, on {}, first {}", text, Count(spread.ranks.size(), "rank"),
                       Spoken(graph, first.part));
  return fmt::format("{}, as {} reports", text, Spoken(graph, first.part));
}

// A job can print anything, so what it says of a host's hardware or kernel is not the host's word.
Sign SignOf(const CauseSpec& spec, const ProcessFailure& first) {
  const bool guessed = first.strength == Strength::kWeak || first.strength == Strength::kIndirect;
  if (spec.shown_by >= Telemetry::kKernelLog && first.speaker != Speaker::kScheduler &&
      (guessed || spec.drain != Drain::kNever))
    return Sign::kHearsay;
  return guessed || first.kind == MessageClass::kHint ? Sign::kInferred : Sign::kReported;
}

Suspect FromOrigins(const RuleInput& input, const Job& job, const Errors& origins) {
  const ProcessFailure& first = *origins.front();
  const CauseSpec& spec = input.catalogue[first.cause];
  const Spread spread(origins);
  const PartIndex part = Locate(input, job, spec.locus, origins, spread).value_or(job.part);
  Suspect suspect{
      .cause = first.cause,
      .part = part,
      .sign = SignOf(spec, first),
      .onset = input.symptom.stop ? input.symptom.stop->onset : first.time,
      .effect = {.harm = Harm::kStops},
      .supports =
          Supports().Add(Support::kEndedJob).Add(Support::kConclusive, first.strength >= Strength::kGeneric),
      .facts = {Retell(input.graph, first)},
      .predicate = Predicate(input, spec, part, first, spread),
      .quote = first.text};
  // Retries that ran out toward nobody in particular say less than any sign of where traffic was cut.
  if (spec.locus == Locus::kPeerLink && part == job.part)
    suspect.stands_down_for = Explanation{Reach::kAnywhere, {CauseClass::kCutsTraffic}};
  // Whoever saw the process end is a second witness.
  const auto saw_it_end = [&](const ProcessFailure* error) {
    return error->IsTerminal() && error != &first &&
           (error->speaker != first.speaker || error->is_state != first.is_state) &&
           (!error->rank || !first.rank || error->rank == first.rank) &&
           (error->how.index() != 0 || error->is_state);
  };
  const Errors& all = input.symptom.fatal.all;
  if (const auto witness = std::ranges::find_if(all, saw_it_end); witness != all.end()) {
    suspect.facts.push_back(Retell(input.graph, **witness));
    suspect.supports.Add(Support::kSecondSignal, suspect.sign == Sign::kReported);
  }
  return suspect;
}

// A log rules its causes out when the job went on working, or when it shows another. An exception that is not
// known may stand for any of them.
void NoteChecked(const RuleInput& input, const Job& job, Judgements& out) {
  const Symptom& symptom = input.symptom;
  const Errors& origins = symptom.fatal.origins;
  const bool shown = !origins.empty() && (origins.front()->strength > Strength::kGeneric ||
                                          origins.front()->strength == Strength::kOutside);
  if (symptom.stop ? !shown : !symptom.pace_from_steps) return;
  for (const CauseSpec& spec : input.catalogue.causes()) {
    if (spec.shown_by == Telemetry::kJobLog) out.checked[spec.id].insert(job.part);
  }
}

Judgements JudgeLoggedFailures(const RuleInput& input) {
  Judgements out;
  if (!input.evidence.job) return out;
  NoteChecked(input, *input.evidence.job, out);
  Errors origins = HintsFor(input.symptom.fatal, input.evidence);
  if (origins.empty()) origins = input.symptom.fatal.origins;
  if (!origins.empty()) out.suspects.push_back(FromOrigins(input, *input.evidence.job, origins));
  return out;
}

}  // namespace

Rule LoggedFailuresRule() { return {{}, JudgeLoggedFailures}; }

}  // namespace walkdown::inline diagnose
