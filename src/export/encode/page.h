#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "export/labels/enricher.h"

namespace walkdown::inline exporting {

// What a histogram's series adds to its family's name. The last bucket is the count too.
std::string_view SuffixOf(const Measurement& measurement);

// Writes Prometheus's text format.
class MetricsPage {
 public:
  std::string Render(std::vector<const Measurement*> measurements, const SharedEnricher& enricher);

 private:
  const std::string& TextOf(const LabelSet& labels);

  SharedEnricher enricher_;
  std::unordered_map<std::string, std::string> texts_;
  std::size_t last_size_ = 0;
};

}  // namespace walkdown::inline exporting
