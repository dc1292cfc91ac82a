#include "export/reduce/reducer_report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline exporting {

void DescribeReduction(const Reducer::Report& report, CollectorOutput& out) {
  static constexpr Family kExportedSeries{"walkdown_export_series", "Series that are exported"};
  static constexpr Family kShedSeries{"walkdown_export_shed_series",
                                      "Series that the budget has no room for"};
  static constexpr Family kLeftOut{"walkdown_export_skipped_samples_total",
                                   "Samples that came late or found no room, and were not exported"};
  out.Add(kExportedSeries, LabelSet(), static_cast<double>(report.exported));
  for (const auto& [metric, series] : MostShed(report))
    out.Add(kShedSeries, LabelSet().With("metric", metric), static_cast<double>(series));
  out.Add(kLeftOut, LabelSet().With("reason", "too_many_series"),
          static_cast<double>(report.untracked_samples));
  out.Add(kLeftOut, LabelSet().With("reason", "late"), static_cast<double>(report.late_samples));
}

void ShedNotice::Follow(const Reducer::Report& report, const Log& log) {
  if (std::exchange(shedding_, !report.shed.empty()) == !report.shed.empty()) return;
  std::vector<std::string> told;
  for (const auto& [metric, series] : MostShed(report))
    told.push_back(fmt::format("{} of {}", series, Excerpt(metric, 100)));
  log(told.empty() ? "every series fits cardinality.budget again"
                   : "cardinality.budget sheds series: " + Join(told, ", "));
}

}  // namespace walkdown::inline exporting
