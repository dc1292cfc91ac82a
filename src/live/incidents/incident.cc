#include "live/incidents/incident.h"

#include <fmt/format.h>

namespace walkdown::inline live {

std::string ToString(const IncidentEvent& event) {
  using enum IncidentChange;
  const auto claim = [&](std::string_view done) {
    return event.until ? fmt::format("{} until {} by {}", done, Rfc3339(*event.until), event.detail)
                       : fmt::format("no longer {}, by {}", done, event.detail);
  };
  switch (event.kind) {
    case kOther: return event.detail;
    case kOpened: return "opened";
    case kBack: return "is back";
    case kNowHurts: return "now hurts the work";
    case kRevised: return "revised from " + event.detail;
    case kSurer: return "is now " + event.detail;
    case kMoreEvidence: return "new evidence changed " + event.detail;
    case kAlsoHurts: return "also hurts job " + event.detail;
    case kCaughtUp: return "still stands, now that the data has caught up";
    case kResolved: return "resolved: " + event.detail;
    case kResolvedByHand: return "resolved by " + event.detail;
    case kAcknowledged: return claim("acknowledged");
    case kSilenced: return claim("silenced");
    case kFeedback: return "feedback from " + event.detail;
  }
  return {};
}

void Note(Incident& incident, IncidentEvent event) {
  constexpr std::size_t kLongestHistory = 100;
  if (incident.history.size() >= kLongestHistory) incident.history.erase(incident.history.begin() + 1);
  incident.updated = event.time;
  incident.history.push_back(std::move(event));
  ++incident.revision;
}

}  // namespace walkdown::inline live
