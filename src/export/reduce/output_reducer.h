#pragma once

#include <map>
#include <optional>

#include "export/labels/enricher.h"
#include "export/reduce/reducer_report.h"

namespace walkdown::inline exporting {

// Puts the agent's measurements through a Reducer. Times are steady ones, so a step of the clock loses
// nothing.
class OutputReducer {
 public:
  explicit OutputReducer(const Cardinality& settings);

  void Add(std::size_t collector, const CollectorOutput& collected, const SharedEnricher& enricher,
           Duration steady);
  // Empty until the interval is over, or `all` is set. Its labels are complete, and need no enricher.
  std::optional<CollectorOutput> Take(Time now, Duration steady, bool all, const Log& log);
  void Describe(CollectorOutput& out) const { DescribeReduction(reducer_.report(), out); }

 private:
  struct Newest {
    SampleBatch batch;
    bool counted = false;  // In the open window.
  };

  void Count(Newest& newest, Duration steady);
  std::vector<Measurement> Measurements(const SampleBatch& batch) const;

  Duration interval_;
  Reducer reducer_;
  ShedNotice notice_;
  std::map<std::size_t, Newest> newest_;
  std::map<std::string, const Family*, std::less<>> families_;  // By the names of their series.
  SharedEnricher enricher_;
  std::unordered_map<std::string, std::map<const Family*, std::string>> keys_;
  std::int64_t taken_ = 0;  // In steady milliseconds.
  std::optional<std::int64_t> window_;
};

}  // namespace walkdown::inline exporting
