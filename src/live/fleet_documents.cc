// Keeps the fleet across restarts.
#include <fmt/format.h>

#include "live/fleet.h"
#include "store/stored_json.h"

namespace walkdown {
namespace {

auto DeviceFields(auto& device, auto& same_as) {
  return [&](const auto& field) {
    field("same_as", same_as);
    field("own_name", device.own_name);
    field("label_name", device.label_name);
    field("named_itself", device.named_itself);
    field("spellings", device.spellings);
    field("gpus", device.gpus);
    field("expected", device.expected);
    field("networked", device.networked);
    field("neighbours", device.neighbours);
    field("addresses", device.addresses);
    field("newest", device.newest);
    field("newest_gpu", device.newest_gpu);
    field("last_busy", device.last_busy);
    field("interval", device.interval);
    field("planned", device.planned);
    field("planned_by", device.planned_by);
    field("left", device.left);
  };
}

auto RunFields(auto& run) {
  return [&](const auto& field) {
    field("id", run.id);
    field("first_seen", run.first_seen);
    field("start", run.start);
    field("last_seen", run.last_seen);
    field("end", run.end);
    field("scheduled_start", run.scheduled_start);
    field("preempted", run.preempted);
    field("labelled", run.labelled);
    field("first_pid", run.first_pid);
    field("ci_run", run.ci_run);
    field("hosts", run.hosts);
  };
}

Document DocumentOf(const JobRun& run) {
  return {.kind = "job",
          .key = fmt::format("{}\n{}", run.id, run.first_seen.time_since_epoch().count()),
          .rank = run.last_seen.time_since_epoch().count(),
          .body = ToDocument(RunFields(run))};
}

}  // namespace

Result<std::vector<JobRun>> StoredRuns(StateStore& state, const std::string& id, Time since) {
  const Result<std::vector<Document>> documents =
      id.empty() ? state.List({.kind = "job", .from = since.time_since_epoch().count()})
                 : state.Starting("job", id + "\n");
  if (!documents) return std::unexpected(documents.error());
  std::vector<JobRun> runs;
  for (const Document& document : *documents) {
    if (const Result<void> read = FromDocument(document.body, RunFields(runs.emplace_back())); !read)
      return std::unexpected(read.error());
  }
  std::ranges::stable_sort(runs, std::greater(), &JobRun::first_seen);
  return runs;
}

Result<void> Fleet::Load(StateStore& state) {
  const Result<std::vector<Document>> devices = state.List({.kind = "device"});
  if (!devices) return std::unexpected(devices.error());
  const auto named = [&](const std::string& key) -> Device& {
    devices_[key].key = key;
    return devices_[key];
  };
  Time newest;
  for (const Document& document : *devices) {
    Device& device = named(document.key);
    std::string same_as;
    if (const Result<void> read = FromDocument(document.body, DeviceFields(device, same_as)); !read)
      return read;
    if (!same_as.empty()) device.same_as = &named(same_as);
    for (const std::string& name : {device.own_name, device.label_name}) {
      if (!name.empty()) named(name);
    }
    for (const std::string& address : device.addresses) by_address[address] = &device;
    newest = std::max(newest, device.newest);
  }
  Result<std::vector<JobRun>> runs = StoredRuns(state, {}, newest - 25h);
  if (!runs) return std::unexpected(runs.error());
  for (const JobRun& run : *runs) jobs_.try_emplace(run.id, std::make_shared<JobRun>(run));
  return {};
}

Result<void> Fleet::Save(StateStore& state, bool all) {
  std::vector<Document> documents;
  for (Device* const device : all ? Roots() : std::vector<Device*>()) Changed(*device);
  for (const Device* const device : changed_devices_) {
    const std::string same_as = device->same_as == nullptr ? "" : device->same_as->key;
    documents.push_back(
        {.kind = "device", .key = device->key, .body = ToDocument(DeviceFields(*device, same_as))});
  }
  for (const JobRun& run : replaced_) documents.push_back(DocumentOf(run));
  for (const auto& [id, run] : jobs_) {
    // Metrics are replayed from the log after a crash, and tell when a labelled job was last seen.
    const bool behind = run->last_seen > run->saved + (all ? 0min : 1min) && (all || !run->labelled);
    if (!behind && !changed_jobs_.contains(id)) continue;
    Changed(*run);
    run->saved = run->last_seen;
    documents.push_back(DocumentOf(*run));
  }
  if (const Result<void> saved = state.Put(documents); !saved) return saved;
  changed_devices_.clear();
  changed_jobs_.clear();
  replaced_.clear();
  return {};
}

}  // namespace walkdown
