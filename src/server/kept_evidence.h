#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "live/monitor.h"
#include "server/evidence_reader.h"

namespace walkdown::inline server {

// Each incident has a bundle, which outlasts the samples, steps and flows that it was made from. It is in the
// cold store, or without one in the data folder.
class IncidentBundles {
 public:
  IncidentBundles(Monitor& monitor, const EvidenceReader& reader) : monitor_(monitor), reader_(reader) {}

  // Makes the bundles of the incidents whose verdicts have settled.
  Result<void> KeepSettled(Time now, const std::function<bool()>& go_on);
  // Bundles the incidents that a drop of all before `before` would take evidence from. Returns how far the
  // drop may go.
  Result<Time> KeepBefore(Time before, Time now);
  // Deletes the bundles in the data folder whose incidents have aged out, and the oldest of warnings
  // once those take an eighth of the disk cap.
  Result<void> Age();

 private:
  Result<void> Keep(const Incident& incident);

  Monitor& monitor_;
  const EvidenceReader& reader_;
  std::mutex mutex_;  // Held to change a bundle. It is taken before all others.
};

// Empty when none was kept that reaches `from`.
Result<std::optional<std::string>> ReadIncidentBundle(Stores& stores, const Incident& incident, Time from);

}  // namespace walkdown::inline server
