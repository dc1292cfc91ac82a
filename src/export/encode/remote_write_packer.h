#pragma once

#include <memory>

#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

// A series that its collector no longer gives is ended with a stale marker, as a scrape would end it.
std::unique_ptr<Packer> MakeRemoteWritePacker();

}  // namespace walkdown::inline exporting
