//     {"data": {"result": [{"metric": {"name": "value"}, "values": [[1772459400.123, "600.5"]]}]}}
#include "wire/query_matrix.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>

#include "base/text.h"

namespace walkdown::inline wire {

Result<SampleBatch> DecodeQueryMatrix(const std::string& body) {
  SampleBatch batch;
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::element answer = parser.parse(body);
    if (bool partial = false; answer["isPartial"].get(partial) == simdjson::SUCCESS && partial)
      return Failure(ErrorKind::kUnavailable, "its answer is partial");
    std::vector<Sample> samples;
    for (const simdjson::dom::element series : simdjson::dom::array(answer["data"]["result"])) {
      Labels labels;
      for (const auto [name, value] : simdjson::dom::object(series["metric"]))
        labels.pairs.emplace_back(name, std::string_view(value));
      samples.clear();
      for (const simdjson::dom::element point : simdjson::dom::array(series["values"]))
        samples.push_back({std::llround(static_cast<double>(point.at(0)) * 1e3),
                           ParseDouble(std::string_view(point.at(1))).value_or(StaleMarker())});
      batch.Add(KeyOf(std::move(labels)), samples);
    }
  } catch (const simdjson::simdjson_error& failure) {
    return Failure(ErrorKind::kUnreadable, fmt::format("its answer is not a matrix: {}", failure.what()));
  }
  return batch;
}

}  // namespace walkdown::inline wire
