#pragma once

#include <functional>
#include <string>

#include "base/byte_stream.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Recognises one decompressed file by its content and reads it. What goes wrong is in the result's report.
// `keep` takes, piece by piece, what was read of the file, redacted.
Observations ReadSource(std::string path, ByteStream& stream,
                        std::function<void(std::string_view)> keep = {});

}  // namespace walkdown::inline formats
