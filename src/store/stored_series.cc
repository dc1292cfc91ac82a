#include <algorithm>

#include "store/chunk.h"
#include "store/periods.h"

namespace walkdown::inline store {

void Rollups::Append(const Rollups& more) {
  for (const auto column : {&Rollups::minimum, &Rollups::maximum, &Rollups::mean})
    std::ranges::copy(more.*column, std::back_inserter(this->*column));
}

Rollups RolledUp(const std::vector<Sample>& samples, Duration interval) {
  const auto bucket = [&](const Sample& sample) { return sample.time().time_since_epoch() / interval; };
  Rollups rollups;
  for (auto first = samples.begin(); first != samples.end();) {
    const auto end =
        std::find_if(first, samples.end(), [&](const Sample& s) { return bucket(s) != bucket(*first); });
    const auto [least, most] = std::ranges::minmax_element(first, end, {}, &Sample::value);
    double sum = 0;
    for (auto at = first; at != end; ++at) sum += at->value;
    const std::int64_t time = std::prev(end)->milliseconds;
    rollups.minimum.push_back({time, least->value});
    rollups.maximum.push_back({time, most->value});
    rollups.mean.push_back({time, sum / static_cast<double>(end - first)});
    first = end;
  }
  return rollups;
}

void ClipTo(const Interval& window, DeviceSeries& series) {
  // In milliseconds, since a damaged chunk may hold more of them than a Time can.
  const std::int64_t first = Milliseconds(std::chrono::ceil<std::chrono::milliseconds>(window.from));
  const std::int64_t last = Milliseconds(std::chrono::floor<std::chrono::milliseconds>(window.to));
  const auto outside = [&](const Sample& sample) {
    return sample.milliseconds < first || sample.milliseconds > last;
  };
  for (auto& [key, stored] : series) {
    Rollups& rollups = stored.rollups;
    for (std::vector<Sample>* const column :
         {&stored.samples, &rollups.minimum, &rollups.maximum, &rollups.mean}) {
      std::erase_if(*column, outside);
      Settle(*column);
    }
  }
  std::erase_if(
      series, [](const auto& one) { return one.second.samples.empty() && one.second.rollups.mean.empty(); });
}

}  // namespace walkdown::inline store
