// What a person may do to an incident.
#include <fmt/format.h>

#include "live/incidents/incidents.h"

namespace walkdown::inline live {
namespace {

using enum IncidentChange;

bool IsInForce(const Incident& incident, IncidentChange action, const Claim& claim, Time now) {
  // "For two hours" ends a little later each time that it is sent.
  constexpr Duration kSameOrder = 1min;
  if (action == kResolvedByHand) return incident.resolved && incident.resolved_by_hand;
  if (action == kReopened || incident.resolved) return action == kReopened && !incident.resolved;
  const Claim& held = action == kSilenced ? incident.silenced : incident.acknowledged;
  if (!claim.HoldsAt(now) || !held.HoldsAt(now)) return claim.HoldsAt(now) == held.HoldsAt(now);
  return held.owner == claim.owner && held.comment == claim.comment &&
         std::chrono::abs(held.until - claim.until) < kSameOrder;
}

Result<void> Reopen(Incident& incident, const std::map<std::int64_t, Incident>& others, Time now) {
  if (!incident.resolved_by_hand)
    return Failure(
        ErrorKind::kUsage,
        fmt::format("incident {} resolved by itself, and opens again if its fault comes back", incident.id));
  for (const auto& [id, other] : others) {
    if (!other.resolved && other.cause == incident.cause && other.part == incident.part &&
        other.repeats.empty() == incident.repeats.empty())
      return Failure(ErrorKind::kUsage, fmt::format("incident {} is open for the same fault", id));
  }
  incident.resolved.reset();
  incident.resolved_by_hand = false;
  incident.clear_since.reset();
  incident.back = incident.told = now;
  return {};
}

}  // namespace

Result<Incident> Incidents::Act(std::int64_t id, IncidentChange action, const Claim& claim,
                                std::string_view credential, Time now) {
  const std::scoped_lock lock(mutex_);
  TRY(ReadChanges());
  const auto recent = recent_.find(id);
  TRY_ASSIGN(Incident incident, recent == recent_.end() ? Get(id) : recent->second);
  if (IsInForce(incident, action, claim, now)) return incident;
  if (action == kReopened) {
    TRY(Reopen(incident, recent_, now));
  } else if (incident.resolved) {
    return Failure(ErrorKind::kUsage, fmt::format("incident {} is resolved", id));
  } else if (action == kResolvedByHand) {
    incident.resolved = now;
    incident.resolved_by_hand = true;
  } else {
    (action == kSilenced ? incident.silenced : incident.acknowledged) = claim;
  }
  const std::string who =
      fmt::format("{} ({}){}", claim.owner, credential, claim.comment.empty() ? "" : ": " + claim.comment);
  Note(incident, {now, action, who, claim.HoldsAt(now) ? std::optional(claim.until) : std::nullopt});
  // Unlike a diagnosis, a person can try again.
  TRY(Put({incident}, {}));
  log_(fmt::format("incident {} {}", id, ToString(incident.history.back())));
  return recent_[id] = incident;
}

}  // namespace walkdown::inline live
