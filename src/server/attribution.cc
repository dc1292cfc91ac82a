#include "server/attribution.h"

#include "sources/case.h"

namespace walkdown::inline server {

void Attribution::Learn(const Scope& scope, Time now) {
  Case read{.question = {.job = scope.job ? scope.job->id : "", .today = now}};
  if (!Gather(stores_, scope, {}, [&](Observations source) { read.sources.push_back(std::move(source)); }))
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

std::map<std::string, AddressOwner> Attribution::OwnersOf(const std::set<std::string>& addresses, Time now) {
  const std::scoped_lock lock(mutex_);
  if (now - since_ > 30s) {
    since_ = now;
    owners_.clear();
  }
  std::set<std::string> unknown = addresses;
  std::erase_if(unknown, [&](const std::string& address) { return owners_.contains(address); });
  for (const Scope& scope : ScopesOfAddresses(fleet_, unknown, now)) Learn(scope, now);
  std::map<std::string, AddressOwner> owners;
  for (const std::string& address : addresses) {
    const auto known = owners_.find(address);
    owners[address] = known == owners_.end() ? AddressOwner() : known->second;
  }
  return owners;
}

}  // namespace walkdown::inline server
