#pragma once

#include "diagnose/rule.h"
#include "model/verdict/verdict.h"

// What a site's rules did to a verdict.
namespace walkdown::inline diagnose {

// Such a cause is neither found nor ruled out. Returns the rules that dropped something.
std::vector<RuleNote> DropCausesTurnedOff(const RuleInput& input, Judgements& judgements);
// Adds those that matched a line, or that set a GPU's thresholds.
void NoteRulesUsed(const RuleInput& input, Verdict& verdict);
// A finding may have an action of its own, in place of its cause's. The site's then follows it.
void AddSiteAdvice(const Catalogue& catalogue, Verdict& verdict);

}  // namespace walkdown::inline diagnose
