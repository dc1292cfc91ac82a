#pragma once

#include <mutex>

#include "remediate/ledger.h"
#include "wire/health_event.h"

namespace walkdown::inline remediate {

// What other monitors last said of each part. Events may come twice and out of order. Any thread may call.
class HealthBoard {
 public:
  explicit HealthBoard(Ledger& ledger) : ledger_(ledger) {}

  Result<void> Load();
  // All or nothing.
  Result<void> Post(const std::vector<HealthEvent>& events, Time now);
  // Their hosts are named as the monitors name them.
  std::vector<NodeFault> Faults();
  Result<void> Age(Time before);

 private:
  using Changes = std::map<std::string, std::optional<HealthReport>>;

  void Take(const HealthEvent& event, Changes& changes);
  Result<void> Keep(const Changes& changes);

  Ledger& ledger_;
  std::mutex mutex_;
  std::map<std::string, HealthReport> reports_;  // By node, monitor, check, entities and codes.
};

}  // namespace walkdown::inline remediate
