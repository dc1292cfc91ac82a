// The part of SampleIntake that deals with samples which are late, or dated ahead.
#include <algorithm>

#include "live/intake/sample_intake.h"

namespace walkdown::inline live {
namespace {

// Clocks that are kept by NTP never differ by this much.
constexpr Duration kPlainlyAhead = 1min;
// A sender that is further behind has a backlog, and says nothing of its clock.
constexpr Duration kLongestDelay = 5min;

}  // namespace

bool SampleIntake::IsAhead(Time time) const { return time > now_ + kPlainlyAhead; }

// One date that is ahead proves nothing. With two in a row, it may be the server's clock that is behind.
Time SampleIntake::HeardAt(const Watch& watch, Time time) const {
  return IsAhead(time) && !IsAhead(Sample{watch.newest}.time()) ? now_ : time;
}

bool SampleIntake::ObserveEarlier(FleetIndex& fleet, Watch& watch, Sample sample) {
  Device& host = DeviceIndex::Root(*watch.device);
  const Time time = sample.time();
  const Time newest = Sample{watch.newest}.time();
  const Duration interval = std::max<Duration>(host.interval, 1s);
  if (IsAhead(newest) && !IsAhead(time) && time > now_ - kLongestDelay) {
    watch.newest = Milliseconds(time - interval);
    set_back_.insert(watch.device->key);
    const auto set_back = [&](Time& known) {
      if (IsAhead(known)) known = time;
    };
    if (IsAhead(host.newest)) host.detail_until = time;
    for (Time* const known : {&host.newest, &host.newest_gpu, &host.told_newest, &host.last_busy})
      set_back(*known);
    if (watch.job) set_back(watch.job->last_seen);
    return true;
  }
  ++counters_.late;
  const std::optional<double> value =
      watch.metric == nullptr ? sample.value : Canonical(*watch.metric, sample.value);
  if (!watch.signal || !value) return false;
  // The twin of a Prometheus server is always a little late, with nothing new. A backlog may hold anything.
  const Alarm backlog = newest - time > 2 * interval ? Alarm::kTrend : Alarm::kNone;
  fleet.Raise(
      {.device = host.key, .alarm = std::max(backlog, watch.detector.ObserveLate(*watch.signal, *value))});
  return false;
}

Result<void> SampleIntake::NoteSetBack() {
  while (!set_back_.empty()) {
    const std::string& device = *set_back_.begin();
    TRY_ASSIGN(const DeviceSeries ahead, stores_.samples.Read(device, {.from = now_ + kPlainlyAhead}));
    TRY_ASSIGN(misdated_[device], NoteMisdated(stores_.state, device, ahead));
    set_back_.erase(set_back_.begin());
  }
  std::erase_if(misdated_, [&](const auto& device) {
    return device.second.empty() || *device.second.rbegin() < Milliseconds(now_ - kLongestDelay);
  });
  return {};
}

Sample SampleIntake::BesideMisdated(const Watch& watch, Sample sample) const {
  const auto found = watch.device == nullptr ? misdated_.end() : misdated_.find(watch.device->key);
  if (found != misdated_.end() && found->second.contains(sample.milliseconds)) ++sample.milliseconds;
  return sample;
}

}  // namespace walkdown::inline live
