#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// Gives a series the labels that its collector could not know: the host, the work on a GPU, and the far end
// of a NIC's cable.
class Enricher {
 public:
  Enricher(std::string hostname, bool is_switch, std::shared_ptr<const NodeFacts> node);

  const std::string& hostname() const { return hostname_; }
  const NodeFacts& node() const { return *node_; }
  // In the order of their names.
  LabelList Labels(const LabelSet& own) const;
  // With every name that the node has for the part.
  LabelSet Named(const PartRef& part) const;
  const std::vector<JobContext>& Tenants(const LocalGpu& gpu) const { return tenants_.at(&gpu); }

 private:
  JobContext ContextOf(const LabelSet& own) const;

  std::string hostname_;
  bool is_switch_;
  std::shared_ptr<const NodeFacts> node_;
  std::map<const LocalGpu*, std::vector<JobContext>> tenants_;
};

using SharedEnricher = std::shared_ptr<const Enricher>;

// The name that a label has in OTLP.
std::string_view AttributeName(std::string_view label);

}  // namespace walkdown::inline exporting
