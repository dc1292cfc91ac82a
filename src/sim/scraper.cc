#include "sim/scraper.h"

#include <algorithm>
#include <cmath>

namespace walkdown::inline sim {

Target Target::With(std::vector<std::pair<std::string, std::string>> more) const {
  Target target = *this;
  std::ranges::move(more, std::back_inserter(target.labels));
  return target;
}

void Scraper::Gauge(std::string_view name, const Target& target, const Function& value) {
  Samples samples;
  for (int time = scrapes_.first; time < scrapes_.before; time += scrapes_.interval) {
    const double reading = value(time);
    if (target.answers(time)) samples.emplace_back(time, std::round(reading * 1e3) / 1e3);
  }
  write_(name, target, samples);
}

void Scraper::Counter(std::string_view name, const Target& target, double initial, const Function& rate) {
  // Short enough to catch a checkpoint, and long enough to keep a large fleet quick.
  constexpr int kLongestSlice = 10;
  const int slices = (scrapes_.interval + kLongestSlice - 1) / kLongestSlice;
  const double slice_seconds = static_cast<double>(scrapes_.interval) / slices;
  if (counters_ == totals_.size()) totals_.push_back(initial);
  double& total = totals_[counters_++];
  const bool whole = !name.contains("seconds");
  Gauge(name, target, [&](SimSeconds time) {
    if (target.counters_cleared > time - scrapes_.interval && target.counters_cleared <= time) total = 0;
    for (int slice = 0; slice < slices; ++slice)
      total += rate(time - (slice + 0.5) * slice_seconds) * slice_seconds;
    return whole ? std::floor(total) : total;
  });
}

}  // namespace walkdown::inline sim
