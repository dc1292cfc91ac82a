// Two NICs of one host are plugged into each other's ports.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

bool InItsPair(const SimIncident&, const Fault& fault, Slot slot) {
  return slot.host == fault.slot.host && slot.gpu / 2 == fault.slot.gpu / 2;
}

}  // namespace

FaultSpec FabricMiscabledFault() {
  return {
      .cause = CauseId("fabric.miscabled"),
      .part = ItsLink,
      .standing = true,
      .harms_job = false,
      .reach = InItsPair,
      .effects = [](const Fault&) { return FaultEffects{.cables_swapped = true}; },
  };
}

}  // namespace walkdown::inline sim
