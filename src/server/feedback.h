#pragma once

#include "formats/tree.h"
#include "live/incidents/incident.h"
#include "report/json_values.h"

namespace walkdown::inline server {

// From `actual_cause` and `actual_part` in a request's body. Empty when it has neither.
Result<std::optional<Feedback>> FeedbackIn(Value body);
Json FeedbackJson(const Feedback& feedback);

// How often each cause was right at each confidence.
Json PrecisionJson(const std::vector<Feedback>& all);

// An archive with a folder that holds the bundle, and an answers.json that says what is true of it.
Result<std::string> CaseArchive(const Incident& incident, const Feedback& feedback, std::string_view bundle,
                                Time now);

}  // namespace walkdown::inline server
