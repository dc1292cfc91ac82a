#pragma once

#include "live/incidents/incident.h"
#include "live/incidents/stored_names.h"
#include "store/stored_json.h"

namespace walkdown::inline live {

void EachField(RecordOf<Feedback> auto& feedback, const auto& field) {
  field("actual_cause", feedback.actual_cause);
  field("actual_part", feedback.actual_part);
  field("owner", feedback.owner);
  field("comment", feedback.comment);
  field("time", feedback.time);
  field("cause", feedback.cause);
  field("confidence", feedback.confidence);
  field("verdict", feedback.verdict);
  field("mark", feedback.mark);
}

}  // namespace walkdown::inline live
