#pragma once

#include <string>

#include "model/verdict/chart.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

// One page that asks nothing of the network. web/ draws it from the JSON inside it.
std::string ReportHtml(const Verdict& verdict, const ChartSet& charts);

}  // namespace walkdown::inline report
