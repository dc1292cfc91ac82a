#pragma once

#include <map>
#include <mutex>
#include <string>

#include "live/schedule/inquiry.h"

namespace walkdown::inline server {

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
  Attribution(Stores& stores, const Fleet& fleet) : stores_(stores), fleet_(fleet) {}

  AddressOwner OwnerOf(const std::string& address, Time now);

 private:
  void Learn(const Scope& scope, Time now);

  Stores& stores_;
  const Fleet& fleet_;
  std::mutex mutex_;
  std::map<std::string, AddressOwner> owners_;
  Time since_;
};

}  // namespace walkdown::inline server
