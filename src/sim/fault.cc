#include "sim/fault.h"

#include "sim/incident.h"

#include <algorithm>
#include <cmath>

namespace walkdown::inline sim {

double Fault::Strength(SimSeconds time) const {
  constexpr double kShareOn = 0.35;
  if (time < onset || time >= removed) return 0;
  if (course == FaultCourse::kCreeps) return std::clamp((time - onset) / period, 1e-3, 1.0);
  return course == FaultCourse::kSteady || std::fmod(time - onset, period) < kShareOn * period ? 1 : 0;
}

FaultEffects Fault::EffectsAt(SimSeconds time) const {
  if (course != FaultCourse::kCreeps) return effects;
  Fault so_far = *this;
  so_far.slowdown *= Strength(time);
  return spec->effects(so_far);
}

bool InItsSlot(const SimIncident&, const Fault& fault, Slot slot) { return slot == fault.slot; }

bool OnItsHost(const SimIncident&, const Fault& fault, Slot slot) { return slot.host == fault.slot.host; }

bool OnItsRing(const SimIncident&, const Fault& fault, Slot slot) { return slot.gpu == fault.slot.gpu; }

bool UnderItsLeaf(const SimIncident& incident, const Fault& fault, Slot slot) {
  return incident.fleet().LeafOf(slot.host) == incident.fleet().LeafOf(fault.slot.host);
}

bool InEverySlot(const SimIncident&, const Fault&, Slot) { return true; }

}  // namespace walkdown::inline sim
