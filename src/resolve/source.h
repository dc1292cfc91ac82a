#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/graph.h"
#include "model/observations.h"

namespace walkdown {

struct Source {
  std::uint32_t number = 0;  // Its position in Evidence::sources.
  const Observations& said;
  bool of_another_job = false;

  Origin At(std::uint32_t line) const { return {.source = number, .line = line}; }
};

// Which part each reference of each source turned out to be.
class PartTable {
 public:
  // Parts that took one another's place, such as two GPUs in one slot, each with when it was first seen.
  using Succession = std::map<Time, PartIndex>;

  explicit PartTable(std::span<const Source> sources) {
    for (const Source& source : sources) entries_.emplace_back(source.said.refs.size());
  }

  void Set(const Source& source, std::size_t ref, Succession parts) {
    entries_[source.number][ref].parts = std::move(parts);
  }
  void SetReporter(const Source& source, std::size_t ref, PartIndex device) {
    entries_[source.number][ref].reporter = device;
  }

  // The host or switch that the reference was made on.
  std::optional<PartIndex> Reporter(const Source& source, RefIndex ref) const {
    return entries_[source.number][static_cast<std::size_t>(ref)].reporter;
  }

  // With no time, the newest.
  std::optional<PartIndex> Get(const Source& source, RefIndex ref, std::optional<Time> at = {}) const {
    const Succession& parts = entries_[source.number][static_cast<std::size_t>(ref)].parts;
    if (parts.empty()) return std::nullopt;
    const auto later = at ? parts.upper_bound(*at) : parts.end();
    return (later == parts.begin() ? later : std::prev(later))->second;
  }

 private:
  struct Entry {
    Succession parts;
    std::optional<PartIndex> reporter;
  };
  std::vector<std::vector<Entry>> entries_;
};

}  // namespace walkdown
