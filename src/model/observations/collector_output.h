#pragma once

// What one pass of one of the agent's collectors yields.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/observations/node_facts.h"
#include "model/observations/observations.h"

namespace walkdown::inline model {

enum class MetricType : std::uint8_t { kGauge, kCounter, kHistogram };

// Each lives for as long as the program, and is known by its address. A name that ends in "_total" is a
// counter's. A histogram's buckets have the label `le`, its sum has none, and its count is the last bucket.
struct Family {
  std::string_view name;
  std::string_view help;
  bool histogram = false;
  std::optional<Signal> signal;
  double scale = 1;  // From the exported unit to the signal's.

  MetricType type() const;
};

// Null for a signal that the agent does not export.
const Family* FamilyOf(Signal signal);

using LabelList = std::vector<std::pair<std::string, std::string>>;

// The part that a series is of, and the labels that its collector gives it. It is cheap to copy, and is made
// once and kept. Only one thread may call With.
class LabelSet {
 public:
  explicit LabelSet(const PartRef& part = {});

  LabelSet With(std::string_view name, std::string_view value) const;
  LabelSet With(const JobContext& context) const;

  const PartRef& part() const { return data_->part; }
  const LabelList& labels() const { return data_->labels; }
  // Empty when it has no such label.
  std::string_view Get(std::string_view name) const;
  // Equal for equal sets.
  const std::string& key() const { return data_->key; }
  // The values that With added.
  const std::string& variant() const { return data_->variant; }

 private:
  struct Data {
    PartRef part;
    LabelList labels;
    std::string key;
    std::string variant;
    std::vector<LabelSet> children;

    void Add(std::string_view name, std::string_view value);
  };

  explicit LabelSet(std::shared_ptr<Data> data) : data_(std::move(data)) {}

  std::shared_ptr<Data> data_;
};

struct Measurement {
  const Family* family = nullptr;
  LabelSet labels;
  double value = 0;      // In the family's unit.
  bool streamed = true;  // Whether `walkdown serve` gets it, if it is a signal.
};

struct CollectorOutput {
  Time time;
  std::vector<Measurement> measurements;
  std::vector<Observations> records;  // What happened since the last pass.
  std::optional<NodeFacts> facts;     // In place of the collector's last.
  std::string checkpoint;             // Where to go on after a restart. Empty leaves it.
  std::optional<Error> gap;           // The first thing that is there and could not be read.

  // An absent value adds nothing.
  void Add(const Family& family, const LabelSet& labels, std::optional<double> value, double scale = 1);
  // The value is in the signal's unit.
  void Add(Signal signal, const LabelSet& labels, std::optional<double> value, double scale = 1,
           bool streamed = true);
  void Report(const std::string& source, PartRef part, EventDetail event);
  void Gap(const Error& error);
  void Take(CollectorOutput other);

  // The value, or none after noting the gap.
  template <typename T>
  std::optional<T> Checked(Result<T> result) {
    if (!result) Gap(result.error());
    return result ? std::optional(std::move(*result)) : std::nullopt;
  }
};

}  // namespace walkdown::inline model
