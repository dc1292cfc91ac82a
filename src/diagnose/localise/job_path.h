#pragma once

#include <map>
#include <optional>
#include <set>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

enum class OnPath : std::uint8_t { kNo, kMaybe, kYes };

// Which parts carry the job. A hash picks the way between switches, so those parts are only candidates.
class JobPath {
 public:
  JobPath(const Evidence& evidence, std::optional<Time> at);

  OnPath Holds(PartIndex part) const;
  // The NICs that the job uses or may use.
  const std::set<PartIndex>& nics() const { return nics_; }

 private:
  // With no job: whether a fault of the part is one of the host, GPU or port that was asked about.
  bool Concerns(PartIndex focus, PartIndex part) const;
  OnPath HoldsSwitch(PartIndex device) const;
  OnPath HoldsPort(PartIndex port) const;

  const Evidence& evidence_;
  std::optional<Time> at_;
  std::set<PartIndex> nics_;
  std::set<PartIndex> leaves_;
  std::set<PartIndex> sampled_ports_;
  // By switch, as far as asked. Each port of a spine asks, and the answer takes a look at all of them.
  mutable std::map<PartIndex, bool> faces_hosts_;
};

}  // namespace walkdown::inline diagnose
