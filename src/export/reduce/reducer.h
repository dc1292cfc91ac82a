#pragma once

#include <array>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/cardinality.h"
#include "export/reduce/fold.h"
#include "export/reduce/series_budget.h"

namespace walkdown::inline exporting {

// Makes fewer series and fewer samples of those that pass through it. One thread at a time may call.
class Reducer {
 public:
  enum class Windows : std::uint8_t {
    kBySampleTime,  // Whole multiples of the interval, so that a backlog keeps its shape.
    kByTake,        // What came since the last Take, at which a series without a sample has ended.
  };

  struct Report {
    std::uint64_t tracked = 0;  // Series that came in, and are remembered.
    std::uint64_t exported = 0;
    std::uint64_t untracked_samples = 0;
    std::uint64_t late_samples = 0;
    std::map<std::string, std::uint64_t> shed;  // Series, by metric.
  };

  Reducer(Cardinality settings, Windows windows, std::uint64_t most_tracked);

  // `now` is when it came, on any clock that Take uses too.
  void Add(const SampleBatch& batch, Time now);
  // The samples of the windows that have closed. With `all`, every window does.
  SampleBatch Take(Time now, bool all = false);
  const Report& report() const { return report_; }

 private:
  struct Family {
    Demand demand;
    std::uint64_t outputs = 0;
  };

  struct Output {
    Family* family = nullptr;
    MetricNature nature;
    Fold fold;
    std::int64_t window = 0;
    std::int64_t first = 0;   // Its first sample's time,
    std::int64_t closed = 0;  // and the last one's that was taken.
    double total = 0;         // Of a counter.
    std::vector<std::int64_t> moments;
    std::vector<Sample> ready;
    Time touched;
    std::uint32_t inputs = 0;
    std::uint32_t ended_inputs = 0;
    bool granted = false;
    bool marked_stale = false;
  };

  struct Input {
    std::vector<Output*> outputs;  // Its own, and then those of its lookups.
    Sample last;
    Time touched;
    bool ended = false;
  };

  Input* Admit(std::string_view key, Time now);
  Output* OutputFor(Labels labels);
  void Feed(Input& input, Sample sample, Time now);
  void Place(Output& output, Sample sample, Time now);
  static void Close(Output& output);
  bool IsLive(const Output& output, Time now) const;
  void Ration(Time now);
  void Forget(Time now);

  Cardinality settings_;
  Windows windows_;
  std::uint64_t most_tracked_;
  std::int64_t window_milliseconds_;
  std::unordered_map<std::uint64_t, Input> inputs_;  // By a hash of the key.
  std::unordered_map<std::string, Output> outputs_;
  std::map<std::string, Family, std::less<>> families_;
  std::array<std::uint64_t, static_cast<std::size_t>(Usefulness::kDetail) + 1> outputs_by_use_{};
  Report report_;
};

// The ten metrics that lost the most series, and then the rest under the name "other".
std::vector<std::pair<std::string, std::uint64_t>> MostShed(const Reducer::Report& report);

}  // namespace walkdown::inline exporting
