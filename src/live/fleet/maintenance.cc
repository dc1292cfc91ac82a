#include "live/fleet/maintenance.h"

#include "base/text.h"

namespace walkdown::inline live {

Result<void> PlanMaintenance(Fleet& fleet, StateStore& state, const std::vector<std::string>& hosts,
                             const Maintenance& plan, Time now) {
  const auto index = fleet.Edit();
  std::vector<Device*> devices;
  for (const std::string& name : hosts) {
    if (devices.emplace_back(index->devices.Find(name)) == nullptr)
      return Failure(ErrorKind::kNotFound, "the server has no data on " + Excerpt(name), "hosts");
  }
  for (Device* const host : devices) {
    host->planned =
        Interval{host->planned && host->IsPlannedAt(now) ? host->planned->from : now - 1min, plan.until};
    host->planned_by = plan.owner;
    if (plan.leaving) host->left = now;
    index->devices.Changed(*host);
  }
  return index->Save(state, false);
}

void KeepOwnMaintenance(Fleet& fleet, const std::string& host, const Maintenance& plan, Time now) {
  const auto index = fleet.Edit();
  Device* const device = index->devices.Find(host);
  if (device == nullptr) return;
  const bool under_way = device->IsPlannedAt(now);
  if (under_way ? device->planned_by != plan.owner : plan.until <= now) return;
  device->planned = Interval{device->planned && under_way ? device->planned->from : now, plan.until};
  device->planned_by = plan.owner;
  index->devices.Changed(*device);
}

void NoteCordonedHosts(Fleet& fleet, std::set<std::string> hosts) {
  fleet.Edit()->cordoned = std::move(hosts);
}

}  // namespace walkdown::inline live
