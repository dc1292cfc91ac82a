#pragma once

#include <set>
#include <string>
#include <vector>

#include "collect/programs.h"

namespace walkdown::inline collect {

// What Just Happened, on a switch with an NVIDIA ASIC. Its buffer may list a packet again.
class DroppedPackets {
 public:
  // Adds those that are new, and a count by reason.
  void Poll(Programs& programs, const std::vector<std::string>& command, CollectorOutput& out);

 private:
  std::set<std::string> listed_;
  std::map<std::uint32_t, double> counts_;  // By reason.
  Every retry_{10min};
  bool works_ = false;
};

}  // namespace walkdown::inline collect
