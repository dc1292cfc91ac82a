#pragma once

#include <string>

#include "model/verdict/chart.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

// One page that asks nothing of the network. web/ draws it from the JSON inside it.
std::string ReportHtml(const Verdict& verdict, const ChartSet& charts);

// `data` is JSON, from which the script draws the page. `text` is shown where no script runs.
struct OneFilePage {
  std::string_view title;
  std::string_view text;
  std::string_view data;
  std::string_view style;
  std::string_view script;
};
std::string PageHtml(const OneFilePage& page);

}  // namespace walkdown::inline report
