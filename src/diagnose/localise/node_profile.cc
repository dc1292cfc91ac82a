#include "diagnose/localise/node_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/likeness.h"

namespace walkdown::inline diagnose {
namespace {

void AddToProfile(NodeProfile& profile, SpecEntry entry, Origin origin) {
  const std::pair key(entry.key, entry.name);
  profile.try_emplace(key, CitedSpecEntry{std::move(entry), origin});
}

void ProfileVersion(NodeProfile& profile, const Part& part, std::string_view property, std::string name) {
  if (const auto found = part.properties.find(property); found != part.properties.end())
    AddToProfile(profile, {SpecKey::kVersion, std::move(name), found->second.value}, found->second.origin);
}

void ProfileGpus(const Evidence& evidence, PartIndex host, NodeProfile& profile) {
  const Graph& graph = evidence.graph;
  const std::vector<PartIndex> gpus = graph.Children(host, PartKind::kGpu);
  const double on_bus = ParseDouble(PropertyValue(graph[host], kGpusOnBus)).value_or(0);
  const Origin origin = graph[gpus.empty() ? host : gpus.front()].origin;
  if (const std::string_view model = GpuModelOfHost(graph, host); !model.empty())
    AddToProfile(profile, {SpecKey::kGpuModel, {}, std::string(model)}, origin);
  if (!gpus.empty() || graph[host].properties.contains(kGpusOnBus))
    AddToProfile(profile,
                 {.key = SpecKey::kGpus, .number = std::max(on_bus, static_cast<double>(gpus.size()))},
                 origin);
  std::optional<double> links;
  double read = 0;
  for (const PartIndex gpu : gpus) {
    for (const char* const name : {"driver", "VBIOS"}) ProfileVersion(profile, graph[gpu], name, name);
    read += graph[gpu].model.empty() ? 0 : 1;
    for (const PartIndex link : graph.Children(gpu, PartKind::kNvlink)) {
      if (const std::optional<Reading> speed = evidence.series.Latest(link, Signal::kNvlinkSpeed))
        links = links.value_or(0) + (speed->value > 0 ? 1 : 0);
    }
  }
  // A job or a container sees the links of its own GPUs only.
  if (links && read >= on_bus) AddToProfile(profile, {.key = SpecKey::kNvlinks, .number = *links}, origin);
}

void ProfilePorts(const Graph& graph, PartIndex host, NodeProfile& profile) {
  for (const PartIndex nic : graph.Children(host, PartKind::kNic)) {
    const Part& port = graph[nic];
    const auto rate = port.properties.find("link speed");
    // Only an RDMA port has a name of its own, and only an active one a speed.
    if (rate == port.properties.end() || port.label == port.netdev) continue;
    AddToProfile(
        profile,
        {SpecKey::kRdmaPort, port.label, {}, ParseDouble(Before(rate->second.value, "G")).value_or(0)},
        rate->second.origin);
    ProfileVersion(profile, port, kNicFirmwareProperty, port.label + " firmware");
  }
}

void ProfileHost(const Part& host, NodeProfile& profile) {
  ProfileVersion(profile, host, "kernel", "kernel");
  for (const auto& [name, property] : host.properties) {
    const double number = ParseDouble(property.value).value_or(0);
    if (name == kAcsBridges)
      AddToProfile(profile, {.key = SpecKey::kAcsBridges, .number = number}, property.origin);
    if (name.starts_with(kLimitPrefix))
      AddToProfile(profile, {SpecKey::kLimit, WithoutPrefix(name, kLimitPrefix), {}, number},
                   property.origin);
    if (name.starts_with(kMountPrefix))
      AddToProfile(profile, {SpecKey::kMount, WithoutPrefix(name, kMountPrefix), property.value},
                   property.origin);
  }
}

}  // namespace

BestSpeeds BestSpeedsOf(const Evidence& evidence) {
  BestSpeeds best;
  for (const Speed& speed : evidence.speeds) {
    const Speed*& known = best[{speed.part, speed.test, speed.device}];
    if (known == nullptr || speed.bytes_per_second > known->bytes_per_second) known = &speed;
  }
  return best;
}

std::string SpecNameOf(const Graph& graph, const Speed& speed) {
  const std::string_view test = Describe(speed.test).name;
  return graph[speed.part].kind == PartKind::kNic ? fmt::format("{} {}", test, graph[speed.part].label)
                                                  : std::string(test);
}

std::map<PartIndex, NodeProfile> ProfilesOfNodes(const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  std::map<PartIndex, NodeProfile> profiles;
  for (const PartIndex host : graph.OfKind(PartKind::kHost)) {
    ProfileGpus(evidence, host, profiles[host]);
    ProfilePorts(graph, host, profiles[host]);
    ProfileHost(graph[host], profiles[host]);
  }
  for (const auto& [key, speed] : BestSpeedsOf(evidence)) {
    const std::optional<PartIndex> host = graph.HostOf(speed->part);
    if (!host || Describe(speed->test).level == CheckLevel::kDefault) continue;
    const CitedSpecEntry entry{
        {SpecKey::kSpeed, SpecNameOf(graph, *speed), {}, speed->bytes_per_second / 1e9}, speed->origin};
    const auto [known, added] = profiles[*host].try_emplace({entry.key, entry.name}, entry);
    if (entry.number < known->second.number) known->second = entry;
  }
  return profiles;
}

NodeProfile SpecFor(const Evidence& evidence, const NodeProfile& node) {
  const std::string model = BuildOf(node).first;
  std::map<std::uint32_t, NodeProfile> by_source;
  for (const CitedSpecEntry& entry : evidence.spec)
    by_source[entry.origin.source][{entry.key, entry.name}] = entry;
  for (const auto& [source, spec] : by_source) {
    // A node whose GPUs are all gone shows no model.
    if (const std::string wanted = BuildOf(spec).first;
        wanted == model || wanted.empty() || (model.empty() && by_source.size() == 1))
      return spec;
  }
  return {};
}

std::pair<std::string, double> BuildOf(const NodeProfile& node) {
  const auto model = node.find({SpecKey::kGpuModel, {}});
  const auto gpus = node.find({SpecKey::kGpus, {}});
  return {model == node.end() ? "" : model->second.text, gpus == node.end() ? 0 : gpus->second.number};
}

}  // namespace walkdown::inline diagnose
