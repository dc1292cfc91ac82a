#pragma once

#include <optional>
#include <string>

#include "model/evidence/evidence.h"

// The identity graph as it was at one time, or with none its latest state.
namespace walkdown::inline report {

// The cables, in the form that is also read as a cabling plan.
std::string GraphDot(const Evidence& evidence, std::optional<Time> at);
std::string GraphJson(const Evidence& evidence, std::optional<Time> at);
// Series of value 1 whose labels join GPU, NIC and switch metrics, for node_exporter's textfile collector.
std::string GraphSeries(const Evidence& evidence, std::optional<Time> at);

}  // namespace walkdown::inline report
