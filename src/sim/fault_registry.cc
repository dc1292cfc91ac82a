#include "sim/fault_registry.h"

#include <algorithm>
#include <vector>

namespace walkdown::inline sim {

std::span<const FaultSpec> AllFaultSpecs() {
#define WALKDOWN_CALL_FAULT(name) name(),
  static const std::vector<FaultSpec> kSpecs{WALKDOWN_FAULTS(WALKDOWN_CALL_FAULT)};
#undef WALKDOWN_CALL_FAULT
  return kSpecs;
}

const FaultSpec* FindFaultSpec(const CauseId& cause) {
  const std::span<const FaultSpec> specs = AllFaultSpecs();
  const auto found = std::ranges::find(specs, cause, &FaultSpec::cause);
  return found == specs.end() ? nullptr : &*found;
}

}  // namespace walkdown::inline sim
