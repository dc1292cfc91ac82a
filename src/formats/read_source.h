#pragma once

#include <functional>
#include <string>

#include "base/byte_stream.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Recognises one decompressed file by its content and reads it. What goes wrong is in the result's report.
// `keep` takes, piece by piece, what was read of the file, redacted. `take_jobs` takes the first records of a
// long table of jobs, which the result then lacks.
Observations ReadSource(std::string path, ByteStream& stream, std::function<void(std::string_view)> keep = {},
                        std::function<void(Observations)> take_jobs = {});

}  // namespace walkdown::inline formats
