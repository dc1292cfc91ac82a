#pragma once

#include <array>
#include <string>
#include <string_view>

#include "cli/manual.h"

// The pages of docs/reference/, each made from the definitions that the program runs on.
namespace walkdown::inline cli {

inline constexpr auto kReferencePages =
    std::to_array<std::string_view>({"catalogue", "commands", "configuration", "api", "signatures"});

std::string ReferencePage(std::string_view name, const Manual& manual);

}  // namespace walkdown::inline cli
