#pragma once

#include "base/byte_stream.h"
#include "base/result.h"
#include "formats/tree.h"

namespace walkdown::inline formats {

// Reads a Python pickle of plain containers as data. Anything that would import or call is refused, with
// ErrorKind::kUnreadable.
Result<Tree> ParsePickle(ByteStream& stream);

}  // namespace walkdown::inline formats
