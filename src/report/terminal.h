#pragma once

#include <string>

#include "model/evidence/evidence.h"
#include "model/verdict/checkup.h"
#include "model/verdict/topology.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

// How the causes that could not be checked are listed.
enum class Needs : std::uint8_t { kFolded, kEach };

// The answer is in the first five lines.
std::string VerdictText(const Verdict& verdict, bool colour, Needs needs = Needs::kFolded);
// Only those.
std::string AnswerText(const Verdict& verdict);
std::string InventoryText(const Evidence& evidence, bool colour);
std::string CheckupText(const Checkup& checkup, bool colour);
std::string TraceText(const PartTrace& trace, bool colour);
std::string FlowPathText(const FlowPath& path, bool colour);
std::string SurveyText(const FabricSurvey& survey, bool colour);

}  // namespace walkdown::inline report
