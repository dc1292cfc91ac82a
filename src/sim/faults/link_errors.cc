// One lane of a NIC's transmitter fades, and the switch receives bad frames.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects LinkErrorsEffects(const Fault& fault) {
  return {.bad_frames_per_second = 90 * fault.slowdown, .optic_fade_db = 8};
}

}  // namespace

FaultSpec LinkErrorsFault() {
  return {
      .cause = CauseId("link.errors"),
      .part = ItsLink,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .varies = true,
      .harmless = HarmlessForm{.slowdown = 0.0025},
      .effects = LinkErrorsEffects,
  };
}

}  // namespace walkdown::inline sim
