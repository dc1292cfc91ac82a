#pragma once

#include <span>
#include <string>

#include "model/catalogue/cause.h"

namespace walkdown::inline report {

// The causes, signals, metric names, tools and Xids, as Markdown. docs/reference/ has a copy of it.
std::string ReferenceMarkdown(std::span<const CauseSpec> causes);

// Each signal with its names in every exporter, from which the recording rules are made.
std::string SignalsJson();

}  // namespace walkdown::inline report
