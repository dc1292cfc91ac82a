#pragma once

#include <optional>
#include <string>

#include "base/time.h"

namespace walkdown::inline model {

// One IPFIX or NetFlow v9 message. Its templates may be in any other source, so it waits until all are read.
struct FlowExport {
  std::string exporter;  // The address it was sent from. Empty for a bare datagram.
  std::optional<Time> captured;
  std::string bytes;
};

}  // namespace walkdown::inline model
