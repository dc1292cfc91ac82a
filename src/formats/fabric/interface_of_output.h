#pragma once

#include <optional>

#include "formats/parser.h"

namespace walkdown::inline formats {

// ethtool and mlxlink do not print which interface they read. This finds it in the command or the file's
// name, or reports that neither has it.
std::optional<RefIndex> InterfaceOfOutput(Sink& sink, std::uint32_t line);

}  // namespace walkdown::inline formats
