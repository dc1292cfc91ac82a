#pragma once

// For the collectors that get their readings from another program, and parse them as `explain` would.
#include "collect/collector.h"
#include "formats/tree.h"

namespace walkdown::inline collect {

class Programs {
 public:
  explicit Programs(CollectorSetup setup) : setup_(std::move(setup)) {}

  // Its output. Nothing starts while an earlier one is stuck in a driver.
  Result<std::string> Run(std::vector<std::string> arguments);
  // Output in no known format gives no observations.
  Result<Observations> Read(const std::vector<std::string>& arguments);

  Result<Tree> ReadJson(std::vector<std::string> arguments);
  // Whether the last failure was the deadline.
  bool hung() const { return hung_; }

 private:
  CollectorSetup setup_;
  std::optional<int> stuck_pid_;
  bool hung_ = false;
};

// The newest sample of each series. Its variant becomes `label`; without one, the first variant is taken.
void AddSamples(const Observations& said, std::string_view label, CollectorOutput& out);

void AddAttributes(const Observations& said, NodeFacts& facts);

// With their samples and attributes.
void AddGpus(const Observations& said, CollectorOutput& out);

// A page of metrics on this host or near it.
class Endpoint {
 public:
  Endpoint(const Machine& machine, HttpSettings settings);

  Result<std::string> Get() const;
  // The host and the port.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::string path_;
  Result<HttpSend> send_;
};

}  // namespace walkdown::inline collect
