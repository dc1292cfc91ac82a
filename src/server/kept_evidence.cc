#include "server/kept_evidence.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline server {
namespace {

// Lists the bundles in the data folder, each ranked by the end of its evidence.
constexpr const char* kEvidenceKind = "evidence";
// How far before the end of its evidence a diagnosis reads, with room for a host's wrong clock.
constexpr Duration kEvidenceReachesBack = kLookBack + 20min;

std::string BundlePathOf(std::string_view id) { return fmt::format("incidents/{}.tar.gz", id); }

// The end of the evidence in the incident's bundle.
Result<std::optional<Time>> KeptUntil(Stores& stores, const std::string& id) {
  TRY_ASSIGN(const std::optional<Document> own, stores.state.Get(kEvidenceKind, id));
  if (own) return Time(Duration(own->rank));
  return stores.cold ? stores.cold->TimeOf(BundlePathOf(id)) : std::nullopt;
}

Result<void> DeleteOwnBundle(Monitor& monitor, const std::string& id) {
  Remove(monitor.settings.Get()->data + "/" + BundlePathOf(id));
  return monitor.stores.state.Put({.kind = kEvidenceKind, .key = id});
}

}  // namespace

Result<void> IncidentBundles::Keep(const Incident& incident) {
  Stores& stores = monitor_.stores;
  const std::string id = std::to_string(incident.id);
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const std::optional<Time> kept, KeptUntil(stores, id));
  if (kept >= incident.evidence_to) return {};
  TRY_ASSIGN(const std::string bundle, reader_.Bundle({.incident = incident.id}));
  if (stores.cold) {
    TRY(stores.cold->Keep(BundlePathOf(id), bundle, incident.evidence_to));
    return kept ? DeleteOwnBundle(monitor_, id) : Result<void>();
  }
  TRY(stores.PutFile(BundlePathOf(id), bundle, incident.evidence_to));
  return stores.state.Put({.kind = kEvidenceKind,
                           .key = id,
                           .rank = incident.evidence_to.time_since_epoch().count(),
                           .body = "{}"});
}

Result<Time> IncidentBundles::KeepBefore(Time before, Time now) {
  // The evidence of older ones was gone before there were bundles.
  const std::optional<Interval> days = monitor_.stores.samples.periods().WholeDays();
  const Time oldest = days ? days->from : before - monitor_.settings.Get()->store.full_resolution - 24h;
  TRY_ASSIGN(const std::vector<Incident> incidents, monitor_.incidents.List({.limit = -1}));
  Time limit = before;
  for (const Incident& incident : incidents) {
    const Time from = incident.evidence_to - kEvidenceReachesBack;
    if (from >= before || incident.evidence_to < oldest) continue;
    const Result<void> kept = Keep(incident);
    monitor_.Complain("keep the evidence of an incident", kept, now);
    if (!kept && kept.error().kind == ErrorKind::kUnavailable) limit = std::min(limit, from);
  }
  return limit;
}

Result<void> IncidentBundles::KeepSettled(Time now, const std::function<bool()>& go_on) {
  const Duration settles = std::min<Duration>(20min, monitor_.settings.Get()->store.full_resolution / 4);
  Result<void> outcome;
  for (const Incident& incident : monitor_.incidents.Recent()) {
    if ((!incident.resolved && now - incident.opened < settles) || !go_on()) continue;
    if (Result<void> done = Keep(incident); !done) outcome = std::move(done);
  }
  return outcome;
}

Result<void> IncidentBundles::Age() {
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const std::vector<Document> bundles, monitor_.stores.state.List({.kind = kEvidenceKind}));
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  std::uint64_t of_warnings = 0;
  for (const Document& bundle : bundles) {
    const Result<Incident> incident = monitor_.incidents.Get(ParseInt64(bundle.key).value_or(0));
    if (!incident && incident.error().kind == ErrorKind::kNotFound)
      TRY(DeleteOwnBundle(monitor_, bundle.key));
    if (!incident || incident->root_cause) continue;
    // Its entry stays, so that it is not made again.
    const std::string path = config->data + "/" + BundlePathOf(bundle.key);
    of_warnings += BytesUnder(path);
    if (of_warnings > config->store.disk_cap / 8) Remove(path);
  }
  return {};
}

Result<std::optional<std::string>> ReadIncidentBundle(Stores& stores, const Incident& incident, Time from) {
  const std::string id = std::to_string(incident.id);
  TRY_ASSIGN(const std::optional<Time> kept, KeptUntil(stores, id));
  // An incident that is back has newer evidence than its bundle.
  if (!kept || *kept < from) return std::nullopt;
  Result<std::string> bytes = stores.ReadFile(BundlePathOf(id));
  if (!bytes && bytes.error().kind == ErrorKind::kNotFound) return std::nullopt;
  TRY(bytes);
  return std::move(*bytes);
}

}  // namespace walkdown::inline server
