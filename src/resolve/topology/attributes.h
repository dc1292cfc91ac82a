#pragma once

#include <span>

#include "resolve/source.h"

namespace walkdown::inline resolve {

// Gives the parts their models, addresses and properties, and places them in NVLink domains and under
// switches.
void ApplyAttributes(std::span<const Source> sources, const PartTable& parts, Graph& graph);

}  // namespace walkdown::inline resolve
