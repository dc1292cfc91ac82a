// job.mismatch, from ranks that wait in different operations under one number.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `job.mismatch`
/// - It is suspected when ranks of one process group time out or are dumped in different operations under one
///   number. Sends and receives are left out.

namespace walkdown::inline diagnose {
namespace {

CauseSpec JobMismatchCause() {
  return {.id = "job.mismatch"_cause,
          .texts = {.predicate = "called a different collective than the other ranks",
                    .needs = kWholeLog,
                    .confirm = "Rerun with TORCH_DISTRIBUTED_DEBUG=DETAIL, which stops at the first call "
                               "that differs. This needs a restart.",
                    .action = "Make every rank call the same collectives in the same order, with the same "
                              "shapes: look for a branch on the rank or on the data. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kRank,
          .needs = {kJobOutput},
          .explains = {{Reach::kAnywhere, {CauseClass::kLastResort}}}};
}

struct Callers {
  std::set<int> members;
  std::set<PartIndex> parts;
  Origin origin;
};
// By the process group and the operation's number in it, and then by what was called.
using CallsByNumber = std::map<std::pair<std::string, std::int64_t>, std::map<std::string, Callers>>;

void NoteCall(Callers& callers, int member, PartIndex part, Origin origin) {
  if (callers.members.empty()) callers.origin = origin;
  callers.members.insert(member);
  callers.parts.insert(part);
}

// Sends and receives are numbered for each pair, and batches of operations have no one name.
bool IsComparable(const std::string& operation) {
  return !operation.empty() && !ContainsAny(Lower(operation), {"send", "recv", "coalesced", "unknown"});
}

CallsByNumber WaitingCalls(const RuleInput& input) {
  // Old versions name no group, and each group's first operations have the same numbers.
  constexpr std::int64_t kFirstDistinctNumber = 10;
  CallsByNumber calls;
  for (const ProcessFailure* const error : input.symptom.fatal.all) {
    const CommError* const wait = error->comm();
    if (wait == nullptr || !wait->sequence || !wait->member || !IsComparable(wait->operation) ||
        (wait->group.empty() && wait->sequence < kFirstDistinctNumber))
      continue;
    // Other operations take a different share from each rank by design.
    const bool sized = wait->operation == "ALLREDUCE" || wait->operation == "BROADCAST";
    if (sized && !wait->elements) continue;
    const std::string call = sized ? fmt::format("{} of {}", wait->operation,
                                                 Count(static_cast<std::size_t>(*wait->elements), "element"))
                                   : wait->operation;
    NoteCall(calls[{wait->group, *wait->sequence}][call], *wait->member, error->part, error->origin);
  }
  for (const Recorder& recorder : input.evidence.recorders) {
    for (const auto& [name, group] : recorder.groups) {
      if (group.pending && IsComparable(group.pending_name))
        NoteCall(calls[{"recorded " + name, *group.pending}][group.pending_name], recorder.rank,
                 recorder.part, recorder.origin);
    }
  }
  return calls;
}

Judgements JudgeMismatch(const RuleInput& input) {
  constexpr CauseId kJobMismatch("job.mismatch");
  Judgements out;
  const std::optional<Stop>& stop = input.symptom.stop;
  if (!input.evidence.job || !stop || !stop->hung) return out;
  for (const auto& [key, calls] : WaitingCalls(input)) {
    std::multiset<int> members;
    for (const auto& [call, callers] : calls) members.insert(callers.members.begin(), callers.members.end());
    // One member in two calls shows two groups that go by one name.
    if (calls.size() < 2 || std::ranges::adjacent_find(members) != members.end()) continue;
    const Callers& fewest = std::ranges::min_element(calls, {}, [](const auto& call) {
                              return call.second.members.size();
                            })->second;
    const bool alone = calls.size() == 2 && fewest.members.size() == 1 && members.size() > 2 &&
                       input.graph[*fewest.parts.begin()].kind == PartKind::kRank;
    Suspect suspect{.cause = kJobMismatch,
                    .part = alone ? *fewest.parts.begin() : input.evidence.job->part,
                    .sign = Sign::kReported,
                    .onset = stop->onset,
                    .effect = {.harm = Harm::kStops, .nature = Nature::kNormal},
                    .supports = Supports().Add(Support::kTiedToStop),
                    .predicate = alone ? "" : "has ranks that wait in different collectives"};
    for (const auto& [call, callers] : calls | std::views::take(4))
      suspect.facts.push_back(
          {Layer::kCollective,
           fmt::format("operation {} is {} on {}", key.second, call,
                       callers.members.size() == 1 ? Spoken(input.graph, *callers.parts.begin())
                                                   : Count(callers.members.size(), "rank")),
           callers.origin});
    out.suspects.push_back(std::move(suspect));
    break;
  }
  return out;
}

}  // namespace

Rule MismatchRule() { return {{JobMismatchCause()}, JudgeMismatch}; }

}  // namespace walkdown::inline diagnose
