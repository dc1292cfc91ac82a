// What AMD's error counts and bad pages prove, in JSON and in text.
#pragma once

#include <optional>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

// `name` is amd-smi's, such as total_uncorrectable_count, in either case.
void JudgeAmdCount(std::string_view name, std::optional<double> count, std::string_view words,
                   RefIndex subject, std::uint32_t line, Sink& sink);
// `status` is reserved, pending or unreservable, in either case.
void JudgeAmdPage(std::string_view status, std::string_view words, RefIndex subject, std::uint32_t line,
                  Sink& sink);

}  // namespace walkdown::inline formats
