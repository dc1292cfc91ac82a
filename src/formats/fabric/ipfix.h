#pragma once

#include <span>
#include <string_view>

#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Whether these bytes start an IPFIX or NetFlow v9 message.
bool IsFlowExport(std::string_view bytes);

// Turns every source's `flow_exports` into flows and drops. A template applies to its exporter's records in
// all of the sources, whatever their order.
void DecodeFlowExports(std::span<Observations> sources);

}  // namespace walkdown::inline formats
