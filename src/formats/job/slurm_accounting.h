#pragma once

#include <optional>
#include <string_view>

#include "model/observations/failure.h"

// The fields that sacct and scontrol write alike.
namespace walkdown::inline formats {

// "cpu=112,gres/gpu=8,gres/gpu:h100=8,node=1", or an old "gpu:h100:8". Empty for an empty list.
std::optional<int> GpusInResources(std::string_view resources);
// "1-07:03:35" or "03:35".
std::optional<Duration> ParseSlurmLength(std::string_view text);
// For the FailedNode of a job's record.
FailureDetail FailureOfNode(std::string_view node);

}  // namespace walkdown::inline formats
