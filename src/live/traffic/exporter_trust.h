#pragma once

#include <string>

#include "config/server_config.h"
#include "live/fleet/fleet.h"

// UDP has no credentials, so an exporter of sFlow or IPFIX is believed by where its datagrams come from.
namespace walkdown::inline live {

struct ExporterIdentity {
  std::string sender;   // These two are 4 or 16 bytes.
  std::string address;  // The one that it gives as its own.
  std::string name;     // Likewise. It may be empty.
};

enum class ExporterTrust : std::uint8_t { kNone, kButForItsName, kFull };

ExporterTrust TrustIn(const ExporterIdentity& exporter, const ServerConfig& config, const FleetIndex& fleet);

}  // namespace walkdown::inline live
