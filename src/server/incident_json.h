#pragma once

#include "live/incidents/incident.h"
#include "report/json_values.h"

namespace walkdown::inline server {

Json IncidentJson(const Incident& incident, const std::string& base_url, Time now);
// Each verdict that it has had, and where to get that and its evidence.
Json VerdictRevisionsJson(const Incident& incident, const std::string& base_url);

}  // namespace walkdown::inline server
