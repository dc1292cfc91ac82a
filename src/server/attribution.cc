#include "server/attribution.h"

#include "sources/case.h"

namespace walkdown {

void Attribution::Learn(const Scope& scope, Time now) {
  Case read{.question = {.job = scope.job ? scope.job->id : "", .today = now}};
  if (!Gather(monitor_.stores, scope, {},
              [&](Observations source) { read.sources.push_back(std::move(source)); }))
    return;
  const Result<Evidence> evidence = ResolveCase(std::move(read));
  if (!evidence) return;
  const Graph& graph = evidence->graph;
  for (const PartIndex nic : graph.OfKind(PartKind::kNic)) {
    const PartIndex host = graph.HostOf(nic).value_or(nic);
    AddressOwner owner{.host = graph[host].Id(), .nic = graph[nic].Id()};
    for (const Edge& sends : graph.To(nic, EdgeKind::kSendsVia)) {
      for (const Edge& runs : graph.To(sends.from, EdgeKind::kRunsOn))
        owner.ranks.push_back(graph[runs.from].Id());
    }
    if (scope.job) owner.job = "job/" + scope.job->id;
    // Of the jobs that share a host, the one with a rank behind the NIC is its owner.
    for (const std::string& address : graph[nic].ip_addresses) {
      if (AddressOwner& known = owners_[address];
          known.nic.empty() || (known.ranks.empty() && !owner.ranks.empty()))
        known = owner;
    }
  }
}

AddressOwner Attribution::OwnerOf(const std::string& address, Time now) {
  const std::scoped_lock lock(mutex_);
  if (now - since_ > 30s) {
    since_ = now;
    owners_.clear();
  }
  if (const auto known = owners_.find(address); known != owners_.end()) return known->second;
  Fleet& fleet = monitor_.fleet;
  std::unique_lock fleet_lock(fleet.mutex);
  const auto holder = fleet.by_address.find(address);
  if (holder == fleet.by_address.end()) return {};
  const Device& host = Fleet::Root(*holder->second);
  // An empty stretch of time reads the inventory and the job's start, and no samples.
  Scope scope{.devices = host.spellings, .window = {now, now}, .thinning = {1}, .newest = now};
  std::vector<Scope> scopes;
  scope.devices.insert(host.key);
  for (const std::shared_ptr<JobRun>& run : fleet.JobsOn(host, now)) {
    if (!run->RunsAt(now)) continue;
    scopes.push_back(scope);
    scopes.back().job = *run;
    // One reading of a job's start serves all of its hosts.
    constexpr std::size_t kMostHostsAtOnce = 256;
    if (run->hosts.size() <= kMostHostsAtOnce)
      scopes.back().devices.insert(run->hosts.begin(), run->hosts.end());
  }
  fleet_lock.unlock();
  if (scopes.empty()) scopes.push_back(scope);
  for (const Scope& one : scopes) Learn(one, now);
  return owners_[address];
}

}  // namespace walkdown
