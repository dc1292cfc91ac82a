#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "resolve/source.h"

namespace walkdown::inline resolve {

// Jobs of one name in two Kubernetes namespaces become "namespace/name". Returns the id of the `wanted` job,
// which may be given in either form, and fails if it could be several.
Result<std::string> QualifyJobs(std::span<Source> sources, const std::string& wanted);

}  // namespace walkdown::inline resolve
