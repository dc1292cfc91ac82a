// What makes two parts each other's peers.
#pragma once

#include <string_view>

#include "model/evidence/graph.h"
#include "model/observations/adapter_properties.h"

namespace walkdown::inline diagnose {

// Empty when the part has no such property.
inline std::string_view PropertyValue(const Part& part, std::string_view name) {
  const auto found = part.properties.find(name);
  return found == part.properties.end() ? std::string_view() : found->second.value;
}

// Of the first GPU that has one. Empty when none does.
inline std::string_view GpuModelOfHost(const Graph& graph, PartIndex host) {
  std::string_view on_bus;
  for (const PartIndex gpu : graph.Children(host, PartKind::kGpu)) {
    if (!graph[gpu].model.empty()) return graph[gpu].model;
    if (on_bus.empty()) on_bus = PropertyValue(graph[gpu], kPciNameProperty);
  }
  return on_bus;
}

}  // namespace walkdown::inline diagnose
