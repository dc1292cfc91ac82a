#include "live/incidents/incident.h"
#include "base/text.h"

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
    case kReopened: return "reopened by " + event.detail;
    case kAcknowledged: return claim("acknowledged");
    case kSilenced: return claim("silenced");
    case kFeedback: return "feedback from " + event.detail;
  }
  return {};
}

bool Concerns(const Incident& incident, const PartId& part) {
  const std::string asked = Lower(part.name());
  const auto ends_of = [](const PartId& id) {
    std::vector<std::string> ends;
    for (const std::string_view end : Split(id.name(), id.Is(PartKind::kLink) ? '~' : '\0')) {
      std::string& name = ends.emplace_back(Lower(end));
      if (id.Is(PartKind::kLink) && name.contains(':')) name[name.find(':')] = '/';
    }
    return ends;
  };
  const bool holds_others = part.Is(PartKind::kHost) || part.Is(PartKind::kSwitch) || part.Is(PartKind::kGpu);
  const std::vector<std::string> own = ends_of(part);
  const auto is_meant = [&](const PartId& named) {
    if (named.Is(PartKind::kJob) || named.Is(PartKind::kRank)) return named == part;
    return std::ranges::any_of(ends_of(named), [&](const std::string& name) {
      return std::ranges::count(own, name) > 0 || (holds_others && name.starts_with(asked + "/"));
    });
  };
  return (part.Is(PartKind::kHost) && Lower(incident.host) == asked) || is_meant(incident.part) ||
         std::ranges::any_of(incident.aliases, is_meant);
}

void Note(Incident& incident, IncidentEvent event) {
  constexpr std::size_t kLongestHistory = 100;
  if (incident.history.size() >= kLongestHistory) incident.history.erase(incident.history.begin() + 1);
  incident.updated = event.time;
  incident.history.push_back(std::move(event));
  ++incident.revision;
}

}  // namespace walkdown::inline live
