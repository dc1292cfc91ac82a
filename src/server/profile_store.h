#pragma once

#include <string>
#include <vector>

#include "live/stores.h"

namespace walkdown::inline server {

struct StoredProfile {
  std::string id;
  std::string job;
  std::string ci_run;
  std::string host;
  Time time;
  bool folded = false;
};

Result<void> StoreProfile(Stores& stores, const ServerConfig& config, const StoredProfile& profile,
                          std::string_view bytes);
// The newest first.
Result<std::vector<StoredProfile>> ProfilesSince(Stores& stores, Time since);
Result<StoredProfile> FindProfile(Stores& stores, std::string_view id);
Result<std::string> ReadProfile(Stores& stores, const StoredProfile& profile);
// Profiles last as long as the logs, or in a cold store for the retention.
Result<void> AgeProfiles(Stores& stores, const ServerConfig& config);

}  // namespace walkdown::inline server
