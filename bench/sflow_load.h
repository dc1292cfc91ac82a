#pragma once

#include "net/address.h"
#include "sim/simulate.h"

namespace walkdown {

// Sends 100,000 of the fleet's sFlow samples a second, seven to a datagram, and prints how many it sent.
void SendSflow(const Scenario& scenario, const ListenAddress& to, int seconds);

}  // namespace walkdown
