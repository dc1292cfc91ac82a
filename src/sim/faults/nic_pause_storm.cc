// One NIC pauses the switch, and nothing shows why.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects NicPauseStormEffects(const Fault& fault) {
  return {.pause_microseconds_per_second = LostMicrosecondsPerSecond(fault)};
}

}  // namespace

FaultSpec NicPauseStormFault() {
  return {
      .cause = CauseId("nic.pause_storm"),
      .part = ItsNic,
      .precedence = 1,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .varies = true,
      .effects = NicPauseStormEffects,
  };
}

}  // namespace walkdown::inline sim
