#pragma once

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

// Whether a sampled flow is RoCE's own traffic. Congestion notifications go in a class of their own, which is
// DSCP 48 by default and needs no PFC.
inline bool IsRoceData(const Flow& flow) {
  constexpr std::uint8_t kNotificationDscp = 48;
  return flow.packet.queue_pair && flow.packet.dscp != kNotificationDscp;
}

}  // namespace walkdown::inline diagnose
