#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "model/evidence/graph.h"
#include "model/observations/observations.h"

namespace walkdown::inline resolve {

struct Source {
  std::uint32_t number = 0;  // Its position in Evidence::sources.
  Observations& said;
  bool of_another_job = false;
  std::set<RefIndex> of_other_attempts;  // Processes and ranks that only another attempt had.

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
    Entry& entry = entries_[source.number][ref];
    entry.newest = parts.empty() ? std::nullopt : std::optional(parts.rbegin()->second);
    entry.several = parts.size() > 1 ? std::make_unique<Succession>(std::move(parts)) : nullptr;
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
    const Entry& entry = entries_[source.number][static_cast<std::size_t>(ref)];
    if (!entry.several || !at) return entry.newest;
    const auto later = entry.several->upper_bound(*at);
    return (later == entry.several->begin() ? later : std::prev(later))->second;
  }

 private:
  struct Entry {
    std::optional<PartIndex> newest;
    std::unique_ptr<Succession>
        several;  // Null for the usual one part, since a fleet has millions of entries.
    std::optional<PartIndex> reporter;
  };
  std::vector<std::vector<Entry>> entries_;
};

}  // namespace walkdown::inline resolve
