#include "server/cluster/archive.h"

#include "live/fleet/fleet_views.h"
#include "live/incidents/diagnosis_bundles.h"
#include "server/profile_store.h"

namespace walkdown::inline server {
namespace {

Result<void> KeepSpans(Stores& stores, Time before, const std::function<bool()>& go_on) {
  Result<bool> more = true;
  while (more && *more && go_on()) more = stores.cold->TakeSpans(stores.records, before);
  TRY(more);
  return {};
}

// An hour at a time, since a day of one host may be tens of millions of samples.
Result<DeviceSeries> RolledUpDay(RemoteSamples& remote, const std::string& device, Time day,
                                 Duration interval) {
  const Duration piece = interval * std::max<std::int64_t>(1h / interval, 1);
  DeviceSeries all;
  for (Time from = day; from < day + 24h; from += piece) {
    TRY_ASSIGN(const DeviceSeries series,
               remote.Read(device, {from, std::min(from + piece, day + 24h) - 1ms}));
    for (const auto& [key, stored] : series) all[key].rollups.Append(RolledUp(stored.samples, interval));
  }
  return all;
}

Result<void> RollUpDay(Monitor& monitor, const StoreConfig& store, Time day,
                       const std::function<bool()>& go_on) {
  Stores& stores = monitor.stores;
  std::vector<std::string> devices;
  for (const DeviceSpellings& device : DevicesOf(monitor.fleet)) {
    if (device.newest >= day) devices.insert(devices.end(), device.spellings.begin(), device.spellings.end());
  }
  std::vector<std::string> kept;
  for (const std::string& device : devices) {
    if (!go_on()) return {};
    TRY_ASSIGN(DeviceSeries series, RolledUpDay(*stores.remote, device, day, store.rollup_interval));
    if (series.empty()) continue;
    TRY(stores.cold->AddRollups(day, device, series));
    kept.push_back(device);
  }
  return stores.cold->CloseDay(day, kept);
}

// The embedded store rolls up its own days. Of a remote one, each day is done as soon as late samples have
// had their time, so that store needs to keep only the hot period.
Result<void> RollUpRemote(Monitor& monitor, const StoreConfig& store, Time now,
                          const std::function<bool()>& go_on) {
  const Duration late = std::min<Duration>(6h, store.full_resolution / 2);
  TRY_ASSIGN(const std::optional<Time> newest, monitor.stores.cold->NewestDay());
  const Time oldest = std::chrono::floor<std::chrono::days>(now - store.full_resolution);
  Result<void> done;
  for (Time day = std::max(newest.value_or(Time()) + 24h, oldest); done && day + 24h + late <= now && go_on();
       day += 24h)
    done = RollUpDay(monitor, store, day, go_on);
  return done;
}

}  // namespace

Result<void> Archive(Monitor& monitor, IncidentBundles& bundles, Time present,
                     const std::function<bool()>& go_on) {
  Stores& stores = monitor.stores;
  const StoreConfig store = monitor.settings.Get()->store;
  const Time now = std::min(present, stores.clock.Ageing());
  Result<void> kept = bundles.KeepSettled(present, go_on);
  // The cap is of the data folder, which holds nothing of shared stores.
  const std::uint64_t room = stores.shared() ? std::numeric_limits<std::uint64_t>::max() : store.disk_cap / 8;
  for (const Result<void>& done :
       {bundles.Age(), AgeDiagnosisBundles(stores, now - store.full_resolution, room),
        AgeProfiles(stores, *monitor.settings.Get())}) {
    if (kept) kept = done;
  }
  if (!stores.cold) return kept;
  for (const Result<void>& done :
       {kept, KeepSpans(stores, now - store.full_resolution, go_on),
        stores.remote ? RollUpRemote(monitor, store, now, go_on) : Result<void>(),
        stores.cold->Expire(now - std::max(store.retention, store.full_resolution), go_on)}) {
    if (!done) return done;
  }
  return {};
}

}  // namespace walkdown::inline server
