// Keeps the fleet across restarts.
#include "live/fleet/fleet_fields.h"
#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

Document DocumentOf(const JobRun& run) {
  return {.kind = "job",
          .key = StoredKeyOf(run),
          .rank = run.last_seen.time_since_epoch().count(),
          .body = ToDocument(RunFields(run))};
}

}  // namespace

Result<std::vector<JobRun>> StoredRuns(StateStore& state, const std::string& id, Time since) {
  TRY_ASSIGN(const std::vector<Document> documents,
             id.empty() ? state.List({.kind = "job", .from = since.time_since_epoch().count()})
                        : state.Starting("job", id + "\n"));
  std::vector<JobRun> runs;
  for (const Document& document : documents) {
    TRY(FromDocument(document.body, RunFields(runs.emplace_back())));
  }
  std::ranges::stable_sort(runs, std::greater(), &JobRun::first_seen);
  return runs;
}

Result<void> DeviceIndex::Load(StateStore& state) {
  TRY_ASSIGN(const std::vector<Document> documents, state.List({.kind = "device"}));
  const auto named = [&](const std::string& key) -> Device& {
    devices_[key].key = key;
    return devices_[key];
  };
  for (const Document& document : documents) {
    Device& device = named(document.key);
    std::string same_as;
    TRY(FromDocument(document.body, DeviceFields(device, same_as)));
    if (!same_as.empty()) device.same_as = &named(same_as);
    for (const std::string& name : {device.own_name, device.label_name}) {
      if (!name.empty()) named(name);
    }
    for (const std::string& address : device.addresses) holders_[address] = &device;
    device.told_plan = device.Plan();
  }
  return {};
}

void DeviceIndex::AddUnsaved(bool all, std::vector<Document>& documents) {
  for (const Device* const device : all ? Roots() : std::vector<const Device*>())
    changed_.unsaved.insert(device->key);
  for (const std::string& key : changed_.unsaved) {
    const Device& device = devices_.at(key);
    const std::string same_as = device.same_as == nullptr ? "" : device.same_as->key;
    documents.push_back({.kind = "device", .key = key});
    if (!IsExpired(device)) documents.back().body = ToDocument(DeviceFields(device, same_as));
  }
}

Result<void> AttemptIndex::Load(StateStore& state, Time since) {
  TRY_ASSIGN(const std::vector<JobRun> runs, StoredRuns(state, {}, since));
  for (const JobRun& run : runs) runs_.try_emplace(run.id, std::make_shared<JobRun>(run));
  IndexHosts();
  return {};
}

void AttemptIndex::AddUnsaved(bool all, std::vector<Document>& documents) {
  for (const std::string& key : merged_keys_) documents.push_back({.kind = "job", .key = key});
  for (const JobRun& run : replaced_) documents.push_back(DocumentOf(run));
  for (const auto& [id, run] : runs_) {
    // Metrics are replayed from the log after a crash, and tell when a labelled job was last seen. A server
    // that joins others has no such log.
    const bool behind =
        run->last_seen > run->saved + (all ? 0min : 1min) && (all || changed_.shared || !run->labelled);
    if (!behind && !changed_.unsaved.contains(id)) continue;
    changed_.unsaved.insert(id);
    run->saved = run->last_seen;
    documents.push_back(DocumentOf(*run));
  }
}

void AttemptIndex::MarkSaved() {
  changed_.unsaved.clear();
  replaced_.clear();
  merged_keys_.clear();
}

Result<void> FleetIndex::Load(StateStore& state) {
  TRY(devices.Load(state));
  Time newest;
  for (const Device* const device : devices.Roots()) newest = std::max(newest, device->newest);
  return attempts.Load(state, newest - 25h);
}

Result<void> FleetIndex::Save(StateStore& state, bool all) {
  std::vector<Document> documents;
  devices.AddUnsaved(all, documents);
  attempts.AddUnsaved(all, documents);
  TRY(state.Put(documents));
  devices.MarkSaved();
  attempts.MarkSaved();
  return {};
}

}  // namespace walkdown::inline live
