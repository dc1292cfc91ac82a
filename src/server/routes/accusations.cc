#include "server/routes/accusations.h"

#include "base/text.h"
#include "live/fleet/fleet_views.h"

namespace walkdown::inline server {

Accusations::Accusations(const Fleet& fleet, const std::vector<Incident>& incidents) {
  for (const Incident& incident : incidents) {
    const Standing standing = incident.root_cause ? kFault : kWarning;
    for (const std::string& host : incident.root_cause ? incident.victims : std::vector<std::string>())
      Add("host/" + KeyOfDevice(fleet, host), kVictim, incident);
    Add("host/" + KeyOfDevice(fleet, incident.host), standing, incident);
    std::set<PartId> ids = incident.aliases;
    ids.insert(incident.part);
    for (const PartId& id : ids) {
      Add(id.text(), standing, incident);
      if (const std::optional<PartId> gpu = id.Gpu()) Add(gpu->text(), standing, incident);
    }
  }
}

void Accusations::Add(const std::string& id, Standing standing, const Incident& incident) {
  auto& known = by_part_.try_emplace(Lower(id), standing, incident.id).first->second;
  known = std::max(known, {standing, incident.id});
}

Json Accusations::Of(const std::string& id, bool heard, std::string_view otherwise) const {
  constexpr auto kNames = std::to_array<std::string_view>({"victim", "warning", "fault"});
  const auto found = by_part_.find(Lower(id));
  if (found == by_part_.end()) return {{"state", heard ? otherwise : "blind"}, {"incident", nullptr}};
  const auto [standing, incident] = found->second;
  return {{"state", heard || standing == kFault ? kNames.at(standing) : "blind"}, {"incident", incident}};
}

Json Accusations::IncidentOn(const std::vector<std::string>& ids) const {
  std::pair<Standing, std::int64_t> gravest{kVictim, 0};
  for (const std::string& id : ids) {
    if (const auto found = by_part_.find(Lower(id)); found != by_part_.end())
      gravest = std::max(gravest, found->second);
  }
  return gravest.first == kVictim ? Json() : Json(gravest.second);
}

}  // namespace walkdown::inline server
