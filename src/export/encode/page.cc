#include "export/encode/page.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "base/text.h"

namespace walkdown::inline exporting {
namespace {

void AppendValue(double value, std::string& page) {
  if (std::isnan(value)) {
    page += " NaN\n";
  } else if (std::isinf(value)) {
    page += value > 0 ? " +Inf\n" : " -Inf\n";
  } else {
    fmt::format_to(std::back_inserter(page), FMT_COMPILE(" {}\n"), value);
  }
}

std::string Braced(const LabelList& labels, std::string_view without = {}) {
  std::string text;
  for (const auto& [name, value] : labels) {
    if (name == without) continue;
    text.append(text.empty() ? "{" : ",").append(name).append("=\"");
    // A value has no control characters left.
    for (const char c : value) text.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    text.push_back('"');
  }
  return text + "}";
}

}  // namespace

std::string_view SuffixOf(const Measurement& measurement) {
  if (!measurement.family->histogram) return "";
  return measurement.labels.Get("le").empty() ? "_sum" : "_bucket";
}

const std::string& MetricsPage::TextOf(const LabelSet& labels) {
  std::string& text = texts_[labels.key()];
  if (text.empty()) text = Braced(enricher_->Labels(labels));
  return text;
}

std::string MetricsPage::Render(std::vector<const Measurement*> measurements,
                                const SharedEnricher& enricher) {
  constexpr auto kTypes = std::to_array<std::string_view>({"gauge", "counter", "histogram"});
  if (std::exchange(enricher_, enricher) != enricher || texts_.size() > measurements.size()) texts_.clear();
  std::ranges::stable_sort(measurements, std::less(), &Measurement::family);
  std::string page;
  page.reserve(last_size_ + last_size_ / 16);
  const Family* family = nullptr;
  // Two collectors may read one thing, and Prometheus refuses a series that comes twice.
  std::unordered_set<const std::string*> written;
  for (const Measurement* const measurement : measurements) {
    if (family == nullptr || family != measurement->family) {
      family = measurement->family;
      written.clear();
      fmt::format_to(std::back_inserter(page), "# HELP {0} {1}\n# TYPE {0} {2}\n", family->name, family->help,
                     kTypes.at(static_cast<std::size_t>(family->type())));
    }
    const std::string& labels = TextOf(measurement->labels);
    if (!written.insert(&labels).second) continue;
    page.append(family->name).append(SuffixOf(*measurement)).append(labels);
    AppendValue(measurement->value, page);
    if (!family->histogram || measurement->labels.Get("le") != "+Inf") continue;
    page.append(family->name).append("_count").append(Braced(enricher_->Labels(measurement->labels), "le"));
    AppendValue(measurement->value, page);
  }
  last_size_ = page.size();
  return page;
}

}  // namespace walkdown::inline exporting
