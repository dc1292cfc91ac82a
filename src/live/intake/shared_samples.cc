// The part of SampleIntake that only servers with a remote store use.
#include <algorithm>
#include <cmath>

#include "live/intake/sample_intake.h"

namespace walkdown::inline live {

Result<void> SampleIntake::WriteRemote(const SampleBatch& batch,
                                       const std::function<bool(const Sample&)>& in_range,
                                       const ServerConfig& config, Time now, Receipt& receipt) {
  // Enough for a detector to know a series' usual level.
  constexpr std::int64_t kSamplesToWarm = 40;
  std::string request;
  UnconfirmedSamples::Batch unconfirmed;
  std::vector<Sample> kept;
  std::map<const Device*, Time> newest;
  std::map<std::string, Interval> missed;
  {
    const std::scoped_lock lock(mutex_);
    const auto fleet = fleet_.Edit();
    now_ = now;
    for (const SampleBatch::Series& series : batch.series) {
      kept.clear();
      std::ranges::copy_if(batch.Of(series), std::back_inserter(kept), [&](const Sample& sample) {
        return in_range(sample) && std::isfinite(sample.value);
      });
      const std::optional<SeriesId> id =
          kept.empty() ? std::nullopt : Admit(*fleet, series.key, kept, config).value_or(std::nullopt);
      Device* const device = id ? WatchOf(*id).device : nullptr;
      if (device == nullptr) continue;
      for (Sample& sample : kept) sample = BesideMisdated(WatchOf(*id), sample);
      stores_.remote->Append(device->key, series.key, kept, request);
      unconfirmed.Add(device->key, series.key, kept);
      newest[device] = std::max(newest[device], HeardAt(WatchOf(*id), kept.back().time()));
      // Another server had it until now, and the detectors here would take whatever comes next for usual.
      const Device& host = DeviceIndex::Root(*device);
      if (host.newest > followed_[device] + 3 * host.interval + 5s) {
        const Time before = kept.front().time() - 1ms;
        Interval& window = missed.try_emplace(device->key, Interval{.to = before}).first->second;
        window = {std::min(host.newest, before) - kSamplesToWarm * std::max<Duration>(host.interval, 1s),
                  std::min(window.to, before)};
      }
    }
  }
  for (const auto& [device, window] : missed) {
    TRY(WarmUp(device, window, config));
  }
  const Result<void> written = stores_.WriteRemote(request, unconfirmed);
  if (!written && written.error().kind != ErrorKind::kMalformed) TRY(written);
  // It does not say which, and the rest of the request must not be lost with them.
  if (!written) receipt = {1, ToString(written.error())};
  const std::scoped_lock lock(mutex_);
  for (const auto& [device, time] : newest) followed_[device] = std::max(followed_[device], time);
  return {};
}

Result<void> SampleIntake::WarmUp(const std::string& device, const Interval& window,
                                  const ServerConfig& config) {
  TRY_ASSIGN(const DeviceSeries past, stores_.remote->Read(device, window));
  const std::scoped_lock lock(mutex_);
  const auto fleet = fleet_.Edit();
  for (const auto& [key, stored] : past) {
    const std::optional<SeriesId> id = Admit(*fleet, key, stored.samples, config).value_or(std::nullopt);
    for (const Sample& sample : stored.samples) {
      if (id && sample.milliseconds > WatchOf(*id).newest) Observe(*fleet, WatchOf(*id), sample);
    }
  }
  return {};
}

}  // namespace walkdown::inline live
