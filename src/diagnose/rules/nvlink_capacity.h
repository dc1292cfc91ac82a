#pragma once

#include <optional>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

// The bytes of data that an NVLink, or all of a GPU's, can carry a second in one direction. It goes by the
// speeds that they report, else by the GPU's model.
std::optional<double> NvlinkCapacity(const Evidence& evidence, PartIndex part);

}  // namespace walkdown::inline diagnose
