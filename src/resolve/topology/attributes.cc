#include "resolve/topology/attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/observations/property_names.h"

namespace walkdown::inline resolve {
namespace {

// The first value stands. Of two counts of GPUs the smaller does, since lspci lists one that the driver has
// lost.
void SetProperty(Part& part, const std::string& name, const Property& property) {
  Property& known = part.properties.try_emplace(name, property).first->second;
  if (name == kGpusListed && ParseInt(property.value) < ParseInt(known.value)) known = property;
}

void ApplyOwnAttributes(const Source& source, const PartTable& parts, Graph& graph) {
  for (const auto& [attribute, subject, stamp, line] : source.said.attributes) {
    const std::optional<PartIndex> part = parts.Get(source, subject);
    if (!part || attribute.value.empty()) continue;
    if (attribute.trait == Trait::kModel) {
      // nvidia-smi's table cuts a long name short.
      if (graph[*part].model.empty() || !attribute.value.ends_with("..."))
        graph.Edit(*part).model = attribute.value;
    } else if (attribute.trait == Trait::kProperty) {
      SetProperty(graph.Edit(*part), attribute.name, {attribute.value, source.At(line)});
    } else if (attribute.trait == Trait::kIpAddress) {
      std::vector<std::string>& addresses = graph.Edit(*part).ip_addresses;
      if (std::ranges::find(addresses, attribute.value) == addresses.end())
        addresses.push_back(attribute.value);
    } else {
      const PartIndex domain =
          graph.Add({.kind = PartKind::kNvdomain, .name = attribute.value, .origin = source.At(line)});
      graph.Connect({.kind = EdgeKind::kInDomain,
                     .from = *part,
                     .to = domain,
                     .basis = graph[*part].kind == PartKind::kHost ? Basis::kDeclared : Basis::kObserved,
                     .origin = source.At(line)});
    }
  }
}

// In a domain that spans hosts, the links of one number all lead to one switch, which takes that number.
void AddDomainSwitches(Graph& graph) {
  for (const PartIndex domain : std::vector(graph.OfKind(PartKind::kNvdomain))) {
    std::set<std::optional<PartIndex>> hosts;
    std::map<std::string, Origin> numbers;
    for (const Edge& member : graph.To(domain, EdgeKind::kInDomain)) {
      hosts.insert(graph.HostOf(member.from));
      for (const PartIndex link : graph.Children(member.from, PartKind::kNvlink))
        numbers.emplace(graph[link].label, graph[link].origin);
    }
    if (hosts.size() < 2) continue;
    for (const auto& [number, origin] : numbers) {
      graph.Add({.kind = PartKind::kNvswitch,
                 .name = fmt::format("{}/{}", graph[domain].name, number),
                 .parent = domain,
                 .origin = origin,
                 .label = number});
    }
  }
}

}  // namespace

void ApplyAttributes(std::span<const Source> sources, const PartTable& parts, Graph& graph) {
  for (const Source& source : sources) {
    ApplyOwnAttributes(source, parts, graph);
    for (const auto& [uplink, subject, stamp, line] : source.said.uplinks) {
      const std::optional<PartIndex> below = parts.Get(source, subject);
      const std::optional<PartIndex> above = parts.Get(source, uplink.device);
      if (below && above)
        graph.Connect({.kind = EdgeKind::kUnder,
                       .from = *below,
                       .to = *above,
                       .basis = Basis::kDeclared,
                       .origin = source.At(line)});
    }
  }
  AddDomainSwitches(graph);
}

}  // namespace walkdown::inline resolve
