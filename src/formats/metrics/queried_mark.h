#pragma once

#include <string_view>

namespace walkdown::inline formats {

// Replaces the first brace of an answer that walkdown fetched itself. Its evidence is then cited by query and
// not by line, also when it is read again from a bundle.
inline constexpr std::string_view kQueriedMark = R"({"walkdownQueried":true,)";

// The problem of an answer that is whole and empty.
inline constexpr std::string_view kNoSeries = "the query returned no series";

}  // namespace walkdown::inline formats
