#pragma once

#include <string>

#include "formats/parser.h"

namespace walkdown::inline formats {

// What LLDP heard on one port.
struct Neighbour {
  std::string local_port;
  std::string system_name;
  std::string chassis_id;
  std::string port_id;
  std::string port_description;
  std::uint32_t line = 0;
};

// Adds the cable, or reports what is missing.
void AddNeighbour(const Neighbour& neighbour, Sink& sink);

// Arista abbreviates its own ports, and not its neighbours': "Et2" is "Ethernet2".
std::string FullPortName(std::string_view name);

}  // namespace walkdown::inline formats
