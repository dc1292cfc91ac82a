#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

// Measurements become metrics, and events become log records.
std::unique_ptr<Packer> MakeOtlpPacker();

// Adds the labels to each resource of an export request that does not have them.
Result<EncodedBatch> WithContext(BatchKind kind, std::string_view request, const LabelList& labels);

}  // namespace walkdown::inline exporting
