#pragma once

#include "server/kept_evidence.h"

namespace walkdown::inline server {

// Keeps each incident's evidence. Moves what has outlived the hot period to the cold store, and drops from
// there what has outlived the retention. One kind that fails does not hold up the others. Of several servers,
// only the leader calls it.
Result<void> Archive(Monitor& monitor, IncidentBundles& bundles, Time present,
                     const std::function<bool()>& go_on);

}  // namespace walkdown::inline server
