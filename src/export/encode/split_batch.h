#pragma once

#include <optional>
#include <utility>

#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

// Two requests that together say what one said, for a receiver that found it too large. The same batch
// always gives the same two, so a server can tell them when they come again. Empty for a single record.
std::optional<std::pair<EncodedBatch, EncodedBatch>> SplitBatch(const EncodedBatch& encoded_batch);

}  // namespace walkdown::inline exporting
