#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/stream/protobuf.h"
#include "wire/otlp.h"

// What OTLP's three requests have in common. These throw, for ReadProtobuf to catch.
namespace walkdown::inline wire {

// Named as Prometheus would: "host.name" is "host_name".
using Attributes = std::vector<std::pair<std::string, std::string>>;

std::string PrometheusName(std::string_view name);
void TakeAttribute(protozero::pbf_reader key_value, Attributes& into);
// An AnyValue as text. The entries of a map go to `members`.
std::string TakeValue(protozero::pbf_reader value, Attributes* members = nullptr);
// Of two with one name, the item's wins. The names borrow from the arguments.
Labels Combined(const Attributes& item, const Attributes& resource);
Provenance ProvenanceOf(const Labels& labels);
// Empty for zero, which means unknown.
std::optional<Time> TakeNanoseconds(protozero::pbf_reader& in);
std::uint64_t ToNanoseconds(Time time);

// Visits each metric, log record or span.
void ForEachItem(protozero::pbf_reader request,
                 const std::function<void(const Attributes& resource, protozero::pbf_reader item)>& visit);

// A resource's attributes are sent once and copied to each of its items, so a small request can stand for a
// huge one.
class Expansion {
 public:
  void Spend(std::size_t bytes) {
    constexpr std::size_t kMostBytes = std::size_t{128} << 20U;
    constexpr std::size_t kBytesOfAnItem = 100;
    spent_ += bytes + kBytesOfAnItem;
    if (spent_ > kMostBytes)
      throw BadProtobuf("with their resources' attributes, the items take more than 128 MiB");
  }

 private:
  std::size_t spent_ = 0;
};

}  // namespace walkdown::inline wire
