// A log that passes its size limit loses its middle, except for the lines that tell of errors.
#pragma once

#include <string_view>

namespace walkdown::inline formats {

// Starts the line that stands where such a gap begins. Stored logs have it.
inline constexpr std::string_view kLogGapMark = "[walkdown left out the middle of this log";

// Whether a verdict could rest on this line of a job's log: it is an error, or a part of a traceback.
bool TellsOfError(std::string_view line);

}  // namespace walkdown::inline formats
