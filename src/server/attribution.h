#pragma once

#include <map>
#include <mutex>
#include <string>

#include "live/monitor.h"

namespace walkdown {

// Part ids. Those that are unknown are empty.
struct AddressOwner {
  std::string host;
  std::string nic;
  std::string job;
  std::vector<std::string> ranks;
};

// Says whose NIC has an address, and which ranks send through it. Answers are reused for a little while.
class Attribution {
 public:
  explicit Attribution(Monitor& monitor) : monitor_(monitor) {}

  AddressOwner OwnerOf(const std::string& address, Time now);

 private:
  void Learn(const Scope& scope, Time now);

  Monitor& monitor_;
  std::mutex mutex_;
  std::map<std::string, AddressOwner> owners_;
  Time since_;
};

}  // namespace walkdown
