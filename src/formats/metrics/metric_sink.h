#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/metrics/labels.h"
#include "formats/parser.h"
#include "model/catalogue/exported_metric.h"

namespace walkdown::inline formats {

// Turns an exporter's series into observations through the signal catalogue, whatever their encoding.
class MetricSink {
 public:
  struct Handle {
    std::optional<MetricMatch> match;  // Empty for a series that is only counted.
    RefIndex subject{};
    std::string variant;                  // Until it has a sample.
    std::optional<std::size_t> position;  // In Observations::series, once it has a sample.
    std::optional<RefIndex> cabled_to;
    std::optional<std::size_t> workload;  // In Observations::workloads.
    std::size_t expected_samples = 0;     // For a caller that knows to set.
  };

  explicit MetricSink(Sink& sink) : sink_(sink) {}

  // Call once for each series.
  Handle Open(std::string_view name, const Labels& labels, std::uint32_t line);
  // The same but quicker, for a series that differs from the one opened last in its name alone.
  Handle OpenSibling(std::string_view name, const Labels& labels, std::uint32_t line);
  // False when the time contradicts the rest of the series, as on a line that was cut short.
  bool Add(Handle& handle, std::optional<Time> time, double value, std::uint32_t line);
  // The same for all of a series' samples at once. They are dated, and in order.
  void AddWhole(Handle handle, std::vector<Time> times, std::vector<double> values, std::uint32_t line);

 private:
  // What the last labels were found to mean, as far as it was asked.
  struct Meaning {
    std::optional<RefIndex> gpu;
    std::optional<std::size_t> workload;  // On that GPU.
    std::optional<std::string> variant;   // What follows the name.
  };

  RefIndex NoteGpu(PartRef gpu, const Labels& labels, std::uint32_t line);
  std::optional<std::size_t> NoteWorkload(RefIndex gpu, const Labels& labels, std::uint32_t line);

  Sink& sink_;
  Meaning last_;
  std::map<std::tuple<RefIndex, std::string, std::string>, std::size_t> workloads_;
};

}  // namespace walkdown::inline formats
