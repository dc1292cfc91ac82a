#include <algorithm>
#include <array>

#include "model/catalogue/exported_metric.h"
#include "wire/otlp_attributes.h"

namespace walkdown::inline wire {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// Where each kind of metric, and its points, keep what is read of them.
struct Shape {
  std::uint32_t data;
  std::uint32_t attributes;
  std::uint32_t flags;
  bool distribution;
};
constexpr auto kShapes = std::to_array<Shape>(
    {{5, 7, 8, false}, {7, 7, 8, false}, {9, 9, 10, true}, {10, 1, 10, true}, {11, 7, 8, true}});

struct DataPoint {
  Attributes attributes;
  std::optional<Time> time;
  std::optional<double> value;  // Of a distribution, the count.
  std::optional<double> sum;
  bool absent = false;
};

DataPoint TakePoint(pbf_reader in, const Shape& shape) {
  DataPoint point;
  while (in.next()) {
    if (in.tag() == shape.attributes) {
      TakeAttribute(TakeMessage(in), point.attributes);
    } else if (in.tag() == shape.flags) {
      point.absent = (As(in, pbf_wire_type::varint).get_uint32() & 1U) != 0;
    } else if (in.tag() == 3) {
      point.time = TakeNanoseconds(in);
    } else if (in.tag() == (shape.distribution ? 4 : 6)) {
      point.value = static_cast<double>(As(in, pbf_wire_type::fixed64).get_sfixed64());
    } else if (in.tag() == (shape.distribution ? 5 : 4)) {
      (shape.distribution ? point.sum : point.value) = As(in, pbf_wire_type::fixed64).get_double();
    } else {
      in.skip();
    }
  }
  return point;
}

// Senders differ in whether the name already has the unit and "_total", so the catalogue decides.
std::string CatalogueName(const std::string& name, std::string_view unit, std::string_view suffix) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, std::string_view>>({{"1", "ratio"},
                                                                                        {"s", "seconds"},
                                                                                        {"By", "bytes"},
                                                                                        {"Cel", "celsius"},
                                                                                        {"W", "watts"},
                                                                                        {"%", "percent"}});
  const auto* const word = std::ranges::find(kUnits, unit, [](const auto& entry) { return entry.first; });
  const std::string with_unit = name + "_" + PrometheusName(word == kUnits.end() ? unit : word->second);
  for (std::string candidate : {name, with_unit, name + "_total", with_unit + "_total"}) {
    if (FindExportedMetric(candidate.append(suffix))) return candidate;
  }
  return name + std::string(suffix);
}

class MetricReader {
 public:
  void Read(const Attributes& resource, pbf_reader metric) {
    std::string name;
    std::string_view unit;
    const Shape* shape = kShapes.end();
    pbf_reader data;
    while (metric.next()) {
      if (const auto* const found = std::ranges::find(kShapes, metric.tag(), &Shape::data);
          found != kShapes.end()) {
        shape = found;
        data = TakeMessage(metric);
      } else if (metric.tag() == 1) {
        name = PrometheusName(TakeBytes(metric));
      } else if (metric.tag() == 3) {
        unit = TakeBytes(metric);
      } else {
        metric.skip();
      }
    }
    if (shape == kShapes.end()) return;
    if (name.empty()) throw BadProtobuf("a metric has no name");
    pbf_reader temporality = data;
    const bool deltas = temporality.next(2, pbf_wire_type::varint) && temporality.get_enum() == 1;
    const std::string of_value = CatalogueName(name, unit, shape->distribution ? "_count" : "");
    const std::string of_sum = CatalogueName(name, unit, "_sum");
    while (data.next(1)) {
      const DataPoint point = TakePoint(TakeMessage(data), *shape);
      if (!point.time) throw BadProtobuf("a point of " + name.substr(0, 100) + " has no time");
      batch.unsupported += deltas ? 1U : 0U;
      // A count of zero is left out on the wire. A number never is, so a point without one has none.
      if (deltas || (!point.value && !point.absent && !shape->distribution)) continue;
      Add(of_value, resource, point, point.value.value_or(0));
      if (point.sum) Add(of_sum, resource, point, *point.sum);
    }
  }

  SampleBatch batch;

 private:
  void Add(const std::string& name, const Attributes& resource, const DataPoint& point, double value) {
    Labels labels = Combined(point.attributes, resource);
    labels.pairs.emplace(labels.pairs.begin(), "__name__", name);
    // An empty value would take the mark away.
    for (auto& [label, text] : labels.pairs) {
      if (label == kOfUserLabel) text = "true";
    }
    // An SDK's instance id is a random UUID, and names no host.
    std::string instance(labels.Get({"k8s_node_name", "host_name", "service_instance_id"}));
    labels.pairs.emplace_back("instance", std::move(instance));
    std::string key = KeyOf(std::move(labels));
    expansion_.Spend(key.size());
    batch.Add(std::move(key),
              std::array{Sample{Milliseconds(*point.time), point.absent ? StaleMarker() : value}});
  }

  Expansion expansion_;
};

}  // namespace

Result<SampleBatch> DecodeOtlpMetrics(std::string_view request) {
  MetricReader reader;
  TRY(ReadProtobuf(request, [&](pbf_reader in) {
    ForEachItem(in, [&](const Attributes& resource, pbf_reader metric) { reader.Read(resource, metric); });
  }));
  return std::move(reader.batch);
}

}  // namespace walkdown::inline wire
