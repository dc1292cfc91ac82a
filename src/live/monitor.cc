#include "live/monitor.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"
#include "live/data_folder.h"
#include "live/fleet/fleet_views.h"
#include "live/fleet/stored_attempts.h"
#include "live/intake/misdated_samples.h"

namespace walkdown::inline live {
namespace {

constexpr Duration kHotWindow = 30min;

// A clock that went back must not put anything off until it is there again.
bool HasPassed(Duration length, Time since, Time now) { return now < since - 1min || now - since >= length; }

}  // namespace

Monitor::Monitor(const ServerConfig& config, const Log& log, File lock)
    : settings(config),
      stores(config),
      fleet(config.limits.devices, config.cluster.has_value()),
      samples(stores, fleet, settings),
      records(stores, fleet, samples, settings),
      traffic(settings, fleet),
      replicator(stores, fleet, traffic),
      incidents(stores.state, settings, log),
      diagnosis_scheduler(stores, fleet, incidents, settings, log),
      log_(log),
      lock_(std::move(lock)) {}

Result<std::unique_ptr<Monitor>> Monitor::Open(const ServerConfig& config, const Log& log, const Clock& now,
                                               const Clock& steady) {
  TRY(MakeFolder(config.data));
  TRY_ASSIGN(File lock, File::Lock(config.data + "/lock"));
  auto monitor = std::make_unique<Monitor>(config, log, std::move(lock));
  Stores& stores = monitor->stores;
  monitor->Complain("make the data folder private", CloseToOtherUsers(config.data), now());
  const Result<std::vector<std::string>> damage = stores.Open(config, now);
  monitor->ReportDamage(damage ? *damage : stores.TakeDamage());
  TRY(damage);
  TRY(monitor->fleet.Edit()->Load(stores.state));
  TRY(monitor->incidents.Load());
  TRY_ASSIGN(const std::optional<Time> newest, monitor->NewestStored());
  TRY(stores.clock.Start(now, steady, log, stores.state, newest));
  if (stores.shared()) TRY(monitor->replicator.Hear(now()));
  TRY(monitor->samples.Recover(now()));
  const Time ageing = stores.clock.Ageing();
  monitor->fleet.Edit()->devices.Expire(ageing, ageing - config.forget_after, Time());
  // What was flagged and not yet diagnosed is forgotten, so each job is looked at once.
  monitor->fleet.Edit()->attempts.FlagAll();
  return monitor;
}

Result<std::optional<Time>> Monitor::NewestStored() {
  TRY_ASSIGN(Time newest, stores.records.Newest());
  for (const DeviceSpellings& device : DevicesOf(fleet)) newest = std::max(newest, device.newest);
  if (const std::optional<Interval> days = stores.samples.periods().WholeDays())
    newest = std::max(newest, days->to);
  stores.samples.ForEachHot([&](SeriesId, std::string_view, std::span<const Sample> hot) {
    newest = std::max(newest, hot.back().time());
  });
  return newest == Time() ? std::nullopt : std::optional(newest);
}

void Monitor::ReportDamage(const std::vector<std::string>& damage) {
  damage_found += damage.size();
  std::ranges::for_each(damage, log_);
}

void Monitor::Beat(const std::string& url, Time now) {
  Leases& leases = *stores.leases;
  const std::optional<std::int64_t> term = leases.Term();
  const std::size_t before = leases.servers();
  const Result<bool> changed = leases.Beat(url);
  if (!changed) Complain("renew the lease", StatusOf(changed), now);
  if (changed == true) {
    log_(fmt::format("the cluster has {}", Count(leases.servers(), "server")));
    regrouped_ = true;
    lost_one_ = lost_one_ || leases.servers() <= before;
  }
  if (leases.Term() && leases.Term() != term)
    log_(fmt::format("this server leads, in term {}", *leases.Term()));
}

void Monitor::Confer(Time now) {
  if (regrouped_.exchange(false)) records.ForgetLines();
  if (lost_one_.exchange(false)) {
    // It may have died between storing a thing and flagging it.
    fleet.Edit()->attempts.FlagAll();
  }
  Result<void> done = replicator.Tell();
  if (done) done = replicator.Hear(now);
  Complain("exchange fleet updates with the other servers", done ? incidents.CatchUp() : done, now);
}

void Monitor::ConfirmSamples(Time now, const std::function<bool()>& go_on) {
  const Result<UnconfirmedSamples::Confirmation> done = stores.unconfirmed->Confirm(*stores.remote, go_on);
  Complain("read samples back from the sample store", StatusOf(done), now);
  if (!done) return;
  samples_resent += done->resent;
  samples_abandoned += done->abandoned;
  if (done->resent > 0)
    log_(fmt::format("the sample store lacked {} that it had acknowledged, and was sent them again",
                     Count(done->resent, "sample")));
  if (done->abandoned > 0)
    log_(fmt::format("the sample store does not keep {} that it was sent four times",
                     Count(done->abandoned, "sample")));
}

Result<Receipt> Monitor::WriteLabelled(const SampleBatch& batch, Time now) {
  Result<Receipt> receipt = samples.Write(batch, now);
  if (receipt && exported) exported(batch);
  return receipt;
}

void Monitor::Complain(std::string_view doing, const Result<void>& result, Time now) {
  const std::scoped_lock lock(complaints_mutex_);
  if (result || !HasPassed(1min, complaints_[doing], now)) return;
  complaints_[doing] = now;
  log_(fmt::format("cannot {}: {}", doing, ToString(result.error())));
}

void Monitor::StoreTraffic(Time now, bool all) {
  if (std::vector<Observations> sources = traffic.Drain(now, all); !sources.empty()) {
    if (const Result<Receipt> stored = records.Write({.sources = std::move(sources)}, {}, now); !stored) {
      ++traffic.counters().not_stored;
      Complain("store sFlow or IPFIX", StatusOf(stored), now);
    }
  }
  const auto index = fleet.Edit();
  index->board.Record(now);
  Complain("store the fleet", index->Save(stores.state, false), now);
}

Result<Time> Monitor::MayDropBefore(Time before) const {
  return before_dropping ? before_dropping(before) : before;
}

Result<void> Monitor::Age(Time now, const std::function<bool()>& go_on) {
  const StoreConfig store = settings.Get()->store;
  const Time oldest = now - std::max(store.retention, store.full_resolution);
  {
    const auto index = fleet.Edit();
    index->attempts.ForgetOld(now);
    index->devices.Expire(now, now - settings.Get()->forget_after, oldest);
  }
  incidents.Forget(now);
  if (!stores.Term()) return {};
  TRY_ASSIGN(const Time whole_from, MayDropBefore(now - store.full_resolution));
  // The cold store takes the spans.
  Result<void> done = stores.records.Drop(whole_from, std::min(oldest, whole_from), !stores.cold);
  if (done) done = ForgetMisdated(stores.state, oldest);
  if (done) done = stores.state.DropBelow("job", oldest.time_since_epoch().count());
  if (done) done = DropResultsBefore(stores.state, oldest);
  if (done) done = incidents.Age(oldest);
  if (!done || stores.remote) return done;
  Periods& periods = stores.samples.periods();
  done = periods.Age(whole_from + store.full_resolution,
                     {store.full_resolution, store.retention, store.rollup_interval}, go_on);
  return done && stores.cold ? periods.Retire(*stores.cold, go_on) : done;
}

Result<std::string> Monitor::DropOldestDay(Time today) {
  // Whichever of the two stores is the larger gives up its oldest day.
  const std::string data = settings.Get()->data;
  const std::optional<Time> oldest = stores.records.Oldest();
  const bool has_records = oldest && *oldest < today;
  const bool records_first = has_records && BytesUnder(data + "/records.db") > BytesUnder(data + "/samples");
  if (const auto dropped = records_first ? std::nullopt : stores.samples.periods().DropOldest(today)) {
    Complain("note what was dropped", stores.NoteDropped(dropped->until), today);
    return dropped->path;
  }
  if (!has_records) return "";
  const Time before = std::min(*oldest + 24h, today);
  TRY(stores.records.Drop(before, Time()));
  Complain("note what was dropped", stores.NoteDropped(before), today);
  return "the logs, spans, steps and flows from before " + Rfc3339(before);
}

void Monitor::HoldUnderCap(Time ageing, Time now) {
  const std::shared_ptr<const ServerConfig> config = settings.Get();
  const auto over = [&] {
    // A damaged file must not push good days out.
    std::uint64_t kept = 0;
    for (const std::string& path : KeptDamagedFiles(config->data)) kept += BytesUnder(path);
    return (disk_bytes = BytesUnder(config->data)) > config->store.disk_cap + kept;
  };
  // The cap is of the data folder, which holds nothing of shared stores.
  if (!stores.shared() && over()) {
    const Result<Time> limit = MayDropBefore(std::chrono::floor<std::chrono::days>(ageing));
    Complain("keep the evidence of incidents", StatusOf(limit), now);
    while (limit && over()) {
      const Result<std::string> dropped = DropOldestDay(std::chrono::floor<std::chrono::days>(*limit));
      Complain("drop the oldest day", StatusOf(dropped), now);
      if (!dropped || dropped->empty()) break;
      log_(fmt::format("dropped {}, to stay under store.disk_cap", *dropped));
    }
  }
  // The log is several times the size of what it holds.
  if (over() && BytesUnder(config->data + "/log") > 0) Complain("seal the hot window", samples.Seal(), now);
  stores.over_cap = over();
  Complain("take writes", stores.Health(), now);
}

void Monitor::Maintain(Time now, const std::function<bool()>& go_on) {
  if (!sealed_) sealed_ = aged_ = now;
  const Time ageing = std::min(now, stores.clock.Ageing());
  if (HasPassed(kHotWindow, *sealed_, now) || (now - *sealed_ >= 10s && samples.LogIsLong())) {
    sealed_ = now;
    Complain("seal the hot window", samples.Seal(), now);
  }
  // Not at once after a start, so that history that is being loaded can first be diagnosed whole.
  if (HasPassed(1h, *aged_, now)) {
    aged_ = now;
    Complain("age the store", Age(ageing, go_on), now);
  }
  if (HasPassed(1min, clock_saved_, now) && stores.Term()) {
    clock_saved_ = now;
    Complain("save the time", stores.clock.Save(stores.state), now);
  }
  if (HasPassed(10s, compared_, now)) {
    compared_ = now;
    samples.CompareHosts(now);
  }
  if (HasPassed(5s, measured_, now)) {
    measured_ = now;
    const Result<void> tended = stores.Tend();
    Complain("write to the stores", tended ? samples.Tend() : tended, now);
    HoldUnderCap(ageing, now);
    if (stores.Term()) Complain("look for repeated faults", incidents.WarnOfRepeats(now), now);
  }
  ReportDamage(stores.TakeDamage());
}

}  // namespace walkdown::inline live
