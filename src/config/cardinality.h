#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "config/file_reader.h"
#include "model/catalogue/signal.h"

// How exported series are made fewer. docs/cardinality.md describes each field.
namespace walkdown::inline config {

struct Cardinality {
  Duration interval{};  // Zero keeps every sample.
  std::vector<std::string> drop;
  std::vector<std::string> info;
  std::map<std::string, std::vector<std::string>, std::less<>> allow;  // Patterns of values.
  std::map<std::string, std::uint64_t, std::less<>> hash;              // The number of buckets.
  std::map<std::string, Summary, std::less<>> keep;                    // By metric.
  std::uint64_t budget = 0;                                            // Zero is none.

  bool operator==(const Cardinality&) const = default;
  bool Reduces() const { return *this != Cardinality(); }
};

struct CardinalityPreset {
  std::string_view name;
  std::uint64_t most_gpus = 0;
  Cardinality settings;
};

// From the smallest fleet.
std::span<const CardinalityPreset> CardinalityPresets();
const CardinalityPreset& PresetFor(std::uint64_t gpus);

// From a server's or an agent's file, whose other keys are not read.
Result<Cardinality> ReadCardinality(const std::string& path, const FileReader& read);

// Whether series that differ in the label must stay apart: they are sampled at other moments, count one thing
// twice, or are the parts of one distribution.
bool IsFixedLabel(std::string_view label);

}  // namespace walkdown::inline config
