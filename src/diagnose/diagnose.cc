#include "diagnose/diagnose.h"

#include <algorithm>

#include "diagnose/arbitrate/arbitrate.h"
#include "diagnose/verdict/baseline.h"
#include "diagnose/verdict/coverage.h"
#include "diagnose/verdict/error_notes.h"
#include "diagnose/verdict/findings.h"
#include "diagnose/verdict/node_check.h"
#include "diagnose/verdict/site_rules.h"
#include "diagnose/verdict/summary.h"

namespace walkdown::inline diagnose {
namespace {

std::set<std::string> OpenLeads(const RuleInput& input, const Judgements& judgements) {
  std::set<std::string> open;
  for (const Lead& lead : judgements.leads) {
    const auto accounts_for_it = [&](const Suspect& suspect) {
      return lead.unless && input.catalogue[suspect.cause].Is(*lead.unless);
    };
    if (std::ranges::none_of(judgements.suspects, accounts_for_it)) open.insert(lead.text);
  }
  return open;
}

// With no metrics and no job records, the dated events are all there is.
std::optional<Interval> Window(const Evidence& evidence) {
  std::optional<Interval> window;
  const auto cover = [&](const auto& records) {
    for (const auto& record : records) {
      if (record.time) window = Including(window, *record.time);
    }
  };
  cover(evidence.events);
  cover(evidence.failures);
  return evidence.window ? evidence.window : window;
}

}  // namespace

Verdict Diagnose(const Evidence& evidence, const Evidence* baseline, const Catalogue& catalogue) {
  return DiagnoseInFull(evidence, baseline, catalogue).verdict;
}

Diagnosis DiagnoseInFull(const Evidence& evidence, const Evidence* baseline, const Catalogue& catalogue) {
  // A check starts and stops its own load.
  Symptom symptom = evidence.IsNodeCheck() ? Symptom() : FindSymptom(evidence);
  RunProfile before;
  RunProfile after;
  if (baseline != nullptr) {
    before = ProfileOf(*baseline);
    after = ProfileOf(evidence);
    symptom.behind_baseline = BehindBaseline(before, after);
  }
  const Lateness lateness = Localise(evidence, symptom);
  std::optional<Time> onset = symptom.stop ? symptom.stop->onset : std::nullopt;
  if (symptom.slowdown && !symptom.slowdown->shifts.empty()) onset = symptom.slowdown->span.from;
  const JobPath path(evidence, onset);
  const RuleInput input{evidence, evidence.graph, evidence.series, symptom, lateness, path, catalogue};
  Judgements judgements;
  for (const Rule& rule : catalogue.rules()) {
    if (rule.judge) judgements.Add(rule.judge(input));
  }
  if (baseline != nullptr) judgements.Add(JudgeSharedFaults(input, before, after));
  std::vector<RuleNote> rules = DropCausesTurnedOff(input, judgements);
  if (evidence.IsNodeCheck()) DropSettledDoubts(input, judgements.doubts);
  std::ranges::stable_sort(judgements.doubts, {}, [](const Doubt& doubt) {
    return std::tie(doubt.fact.origin.source, doubt.fact.origin.line, doubt.cause);
  });
  std::vector<Ruling> rulings = Arbitrate(input, judgements);
  // Other hosts were read only as peers of the part that is asked about.
  if (evidence.focus && !evidence.job)
    std::erase_if(rulings, [&](const Ruling& ruling) {
      return !ruling.IsRootCause() && path.Holds(ruling.suspect.part) == OnPath::kNo;
    });
  if (evidence.IsNodeCheck()) {
    const std::set<PartIndex> tested = TestedHosts(evidence);
    std::erase_if(rulings, [&](const Ruling& ruling) {
      const std::optional<PartIndex> host = evidence.graph.HostOf(ruling.suspect.part);
      return host && !tested.contains(*host);
    });
  }

  Verdict verdict{.window = Window(evidence),
                  .blind = BlindHosts(evidence),
                  .notes = evidence.notes,
                  .rules = std::move(rules),
                  .tests = NoteTests(evidence)};
  NoteRulesUsed(input, verdict);
  if (symptom.stop) verdict.errors = NoteErrors(evidence, symptom.fatal);
  if (baseline != nullptr) verdict.changes = ChangesSince(std::move(before), std::move(after), evidence);
  std::ranges::copy(OpenLeads(input, judgements), std::back_inserter(verdict.notes));
  if (evidence.job) verdict.job = evidence.graph[evidence.job->part].Id();
  std::ranges::copy_if(evidence.sources, std::back_inserter(verdict.unread),
                       [](const SourceReport& source) { return source.status != SourceStatus::kRead; });
  AddFindings(input, rulings, verdict);
  AccountForCauses(input, judgements, rulings, verdict);
  for (const auto& [cause, fact] : judgements.doubts)
    verdict.symptoms.push_back({fact.layer, fact.text, Cite(evidence, fact.origin)});
  Conclude(input, rulings, judgements.doubts, verdict);
  AddSiteAdvice(catalogue, verdict);
  return {std::move(verdict), std::move(symptom)};
}

}  // namespace walkdown::inline diagnose
