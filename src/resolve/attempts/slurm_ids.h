#pragma once

#include <span>
#include <string>

#include "resolve/source.h"

namespace walkdown::inline resolve {

// Gives each Slurm job one id in all the sources: an array task its own number, and a heterogeneous job that
// of its first component, whose records become one. Returns the id of the `wanted` job, given in any
// spelling.
std::string JoinSlurmIds(std::span<Source> sources, const std::string& wanted);

// Makes one record of the components of each heterogeneous job.
void JoinComponents(Observations& said);

}  // namespace walkdown::inline resolve
