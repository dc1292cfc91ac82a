#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

// Gives each series of an unpacked remote write the labels that it lacks: the host's name, and for one with
// the UUID of a local GPU, that GPU's keys and work. All else stays as it came. Fails as a whole.
Result<std::vector<EncodedBatch>> WithNodeLabels(std::string_view request, const Enricher& enricher);

}  // namespace walkdown::inline exporting
