// The verdict of a node check, in which no work is judged.
#pragma once

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// A port that is down may be unused, and a spec says whether it is.
void DropSettledDoubts(const RuleInput& input, std::vector<Doubt>& doubts);

std::vector<TestNote> NoteTests(const Evidence& evidence);

// For a check with no root cause and no doubt: healthy, or else what it lacked.
void ConcludeNodeCheck(const Evidence& evidence, Verdict& verdict);

}  // namespace walkdown::inline diagnose
