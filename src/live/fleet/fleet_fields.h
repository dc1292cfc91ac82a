#pragma once

#include <fmt/format.h>

#include "live/fleet/fleet.h"

// The names under which a device's and a job's fields are stored, and told to other servers.
namespace walkdown::inline live {

// What each sample may change.
auto PulseFields(auto& device) {
  return [&](const auto& field) {
    field("newest", device.newest);
    field("newest_gpu", device.newest_gpu);
    field("last_busy", device.last_busy);
    field("interval", device.interval);
  };
}

auto DeviceFields(auto& device, auto& same_as) {
  return [&](const auto& field) {
    field("same_as", same_as);
    field("own_name", device.own_name);
    field("label_name", device.label_name);
    field("named_itself", device.named_itself);
    field("spellings", device.spellings);
    field("full_name", device.full_name);
    field("gpus", device.gpus);
    field("expected", device.expected);
    field("networked", device.networked);
    field("neighbours", device.neighbours);
    field("addresses", device.addresses);
    field("planned", device.planned);
    field("planned_by", device.planned_by);
    field("left", device.left);
    field("replans", device.replans);
    field("named", device.named);
    PulseFields(device)(field);
  };
}

auto RunFields(auto& run) {
  return [&](const auto& field) {
    field("id", run.id);
    field("first_seen", run.first_seen);
    field("replaced", run.replaced);
    field("start", run.start);
    field("last_seen", run.last_seen);
    field("end", run.end);
    field("scheduled_start", run.scheduled_start);
    field("preempted", run.preempted);
    field("labelled", run.labelled);
    field("first_pid", run.first_pid);
    field("state", run.state);
    field("name", run.accounting.name);
    field("user", run.accounting.user);
    field("account", run.accounting.account);
    field("partition", run.accounting.partition);
    field("gpus", run.accounting.gpus);
    field("ci_run", run.ci_run);
    field("space", run.space);
    field("world", run.world);
    field("lowest_ranks", run.lowest_ranks);
    field("hosts", run.hosts);
    field("claimed", run.claimed);
  };
}

inline std::string StoredKeyOf(const JobRun& run) {
  return fmt::format("{}\n{}", run.id, run.first_seen.time_since_epoch().count());
}

}  // namespace walkdown::inline live
