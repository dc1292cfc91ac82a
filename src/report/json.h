#pragma once

#include <string>

#include "model/evidence/evidence.h"
#include "model/observations/probe.h"
#include "model/verdict/checkup.h"
#include "model/verdict/injected.h"
#include "model/verdict/topology.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

// Each is one document in ASCII, so that no character from a log can act on a terminal.
std::string VerdictJson(const Verdict& verdict);
std::string InventoryJson(const Evidence& evidence);
std::string CheckupJson(const Checkup& checkup);
std::string TraceJson(const PartTrace& trace);
std::string FlowPathJson(const FlowPath& path);
std::string SurveyJson(const FabricSurvey& survey);
std::string CollectedJson(const std::string& path, const std::vector<Probe>& probes);
std::string InjectedJson(const std::vector<Injected>& faults);

}  // namespace walkdown::inline report
