#pragma once

#include <map>
#include <string>
#include <vector>

#include "live/fleet/fleet.h"
#include "live/incidents/incident.h"
#include "report/json_values.h"

namespace walkdown::inline server {

// What some incidents say of each part.
class Accusations {
 public:
  Accusations(const Fleet& fleet, const std::vector<Incident>& incidents);

  // The members `state` and `incident`. Only a fault outranks the lack of data.
  Json Of(const std::string& id, bool heard, std::string_view otherwise) const;
  // The id of the gravest incident that names one of them. Null if none does.
  Json IncidentOn(const std::vector<std::string>& ids) const;

 private:
  enum Standing : std::uint8_t { kVictim, kWarning, kFault };

  void Add(const std::string& id, Standing standing, const Incident& incident);

  std::map<std::string, std::pair<Standing, std::int64_t>> by_part_;  // By its id in lower case.
};

}  // namespace walkdown::inline server
