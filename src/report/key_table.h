#pragma once

#include <string>
#include <string_view>

#include "base/key_description.h"

namespace walkdown::inline report {

// A Markdown table of the keys within `whole`, with a row for each one that has help. `value_title` heads
// the column of their values.
std::string KeyTable(const KeyDescription& whole, std::string_view value_title);

}  // namespace walkdown::inline report
