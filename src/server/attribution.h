#pragma once

#include <map>
#include <mutex>
#include <set>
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

  // One reading of a job's start serves all of its hosts, so ask for many at once.
  std::map<std::string, AddressOwner> OwnersOf(const std::set<std::string>& addresses, Time now);

 private:
  void Learn(const Scope& scope, Time now);

  Stores& stores_;
  const Fleet& fleet_;
  std::mutex mutex_;
  std::map<std::string, AddressOwner> owners_;
  Time since_;
};

}  // namespace walkdown::inline server
