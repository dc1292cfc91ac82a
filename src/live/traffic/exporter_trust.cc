#include "live/traffic/exporter_trust.h"

#include <algorithm>

#include "base/host_list.h"
#include "formats/fabric/ip_address.h"
#include "live/intake/series_meaning.h"
#include "live/traffic/exporter_senders.h"
#include "net/address.h"

namespace walkdown::inline live {
namespace {

bool TakesJobs(const Device& device, const FleetIndex& fleet) {
  return !device.gpus.empty() || device.newest_gpu != Time() || device.expected ||
         !fleet.attempts.JobsOn(device, Time()).empty();
}

}  // namespace

ExporterTrust TrustIn(const ExporterIdentity& exporter, const ServerConfig& config, const FleetIndex& fleet) {
  const auto listed = [&](const std::string& bytes) {
    return std::ranges::any_of(config.flow_exporters,
                               [&](const AddressRange& range) { return range.Contains(bytes); });
  };
  const auto device_at = [&](const std::string& bytes) -> const Device* {
    const std::string address = AddressFromBytes(bytes);
    const Device* const holder = fleet.devices.HolderOf(address);
    return holder == nullptr ? fleet.devices.Find(address) : holder;
  };
  // A relay on the server's own host passes on what others sent.
  const bool relayed = IsLoopbackHost(AddressFromBytes(exporter.sender));
  if (exporter.sender == kOtherUser) return ExporterTrust::kNone;
  if (IsListedAlone(exporter.sender, config)) return ExporterTrust::kFull;
  // Any job can send from its host's address.
  const Device* const sender = relayed ? nullptr : device_at(exporter.sender);
  if (sender != nullptr && TakesJobs(*sender, fleet)) return ExporterTrust::kNone;
  if (listed(exporter.sender) || (relayed && listed(exporter.address))) return ExporterTrust::kFull;
  const Device* const device = device_at(exporter.address);
  const Device* const named = exporter.name.empty() ? nullptr : fleet.devices.Find(exporter.name);
  if (device == nullptr) return relayed && named != nullptr ? ExporterTrust::kFull : ExporterTrust::kNone;
  if (!relayed && sender != device) return ExporterTrust::kNone;
  // By another name it could take over a second device, or lose the first.
  return device == named || IsAddress(device->key) ? ExporterTrust::kFull : ExporterTrust::kButForItsName;
}

}  // namespace walkdown::inline live
