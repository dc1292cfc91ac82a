#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "pipeline/parcel.h"

namespace walkdown {

// Measurements become metrics, and events become log records.
std::unique_ptr<Packer> MakeOtlpPacker();

// Adds the labels to each resource of an export request that does not have them.
Result<Parcel> WithContext(ParcelKind kind, std::string_view request, const LabelList& labels);

}  // namespace walkdown
