#include "diagnose/verdict/site_rules.h"

#include <algorithm>

#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

std::vector<RuleNote> DropCausesTurnedOff(const RuleInput& input, Judgements& judgements) {
  std::vector<RuleNote> notes;
  for (const auto& [cause, rule] : input.catalogue.changes().turned_off) {
    const auto suspect = std::ranges::find(judgements.suspects, cause, &Suspect::cause);
    const auto doubt = std::ranges::find(judgements.doubts, cause, &Doubt::cause);
    if (suspect != judgements.suspects.end()) {
      notes.push_back({rule, input.graph[suspect->part].Id()});
    } else if (doubt != judgements.doubts.end()) {
      notes.push_back({rule, Cite(input.evidence, doubt->fact.origin)});
    }
    const auto is_off = [&off = cause](const auto& one) { return one.cause == off; };
    std::erase_if(judgements.suspects, is_off);
    std::erase_if(judgements.doubts, is_off);
    judgements.checked.erase(cause);
  }
  return notes;
}

void NoteRulesUsed(const RuleInput& input, Verdict& verdict) {
  const auto is_new = [&](const std::string& name) {
    return !name.empty() && std::ranges::count(verdict.rules, name, &RuleNote::name) == 0;
  };
  for (std::uint32_t source = 0; source < input.evidence.sources.size(); ++source) {
    for (const auto& [name, line] : input.evidence.sources[source].rules) {
      if (is_new(name)) verdict.rules.push_back({name, Cite(input.evidence, {source, line})});
    }
  }
  if (input.catalogue.changes().thresholds.empty()) return;
  for (const PartIndex gpu : input.graph.OfKind(PartKind::kGpu)) {
    const std::string& model = input.graph[gpu].model;
    if (const std::string& name = input.catalogue.ThresholdsOf(model).rule; is_new(name))
      verdict.rules.push_back({name, model});
  }
}

void AddSiteAdvice(const Catalogue& catalogue, Verdict& verdict) {
  for (Finding& finding : verdict.findings) {
    const auto found = catalogue.changes().advice.find(finding.cause);
    if (found == catalogue.changes().advice.end()) continue;
    const auto& [rule, text] = found->second;
    if (!finding.action.contains(text)) finding.action += " " + text;
    if (std::ranges::count(verdict.rules, rule, &RuleNote::name) == 0)
      verdict.rules.push_back({rule, finding.part});
  }
}

}  // namespace walkdown::inline diagnose
