#pragma once

#include <optional>

// Fixed pieces of work, each of which one kind of neighbour slows. Nothing else shows those to a guest. Runs
// are compared by their seconds, so a load that is changed needs a new condition.
namespace walkdown::inline runs {

// Each multiplication waits for the one before, so only the core's clock matters.
double TimeCoreLoop();
// Fills the core's arithmetic units, of which another hardware thread on the core takes its share.
double TimeSharedCoreLoad();
// Reads that miss every cache. Empty on a CPU whose caches a program cannot flush.
std::optional<double> TimeMemoryLoad();
// Reads of a few mebibytes that stay in the last cache unless others push them out. The test itself would,
// and would lose its own, so this is for when it has ended. It takes about 20 ms.
double TimeCacheLoad();

}  // namespace walkdown::inline runs
