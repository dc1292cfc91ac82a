#include "collect/fabric/dropped_packets.h"

#include <fmt/format.h>

#include "model/catalogue/drop_reason.h"

namespace walkdown::inline collect {
namespace {

constexpr Family kDropped{"walkdown_switch_dropped_packets_total", "Packets that What Just Happened listed"};

}  // namespace

void DroppedPackets::Poll(Programs& programs, const std::vector<std::string>& command, CollectorOutput& out) {
  if (!works_ && !retry_.IsDue(out.time.time_since_epoch())) return;
  Result<Observations> said = programs.Read(command);
  // Other ASICs have no such command.
  if (!said && works_) out.Gap(said.error());
  if (!said) return;
  works_ = true;
  std::set<std::string> listed;
  std::erase_if(said->drops, [&](const Reported<DropDetail>& drop) {
    const std::string key =
        fmt::format("{} {} {} {}", drop.stamp.reading.time_since_epoch().count(),
                    drop.detail.packet.source_ip, drop.detail.packet.destination_ip, drop.detail.reason);
    listed.insert(key);
    return listed_.contains(key);
  });
  listed_ = std::move(listed);
  for (Reported<DropDetail>& drop : said->drops) {
    counts_[drop.detail.reason] += drop.detail.packets;
    // The switch prints its local time, with no zone.
    drop.stamp = {ClockBase::kHostUtc, out.time};
  }
  for (const auto& [reason, count] : counts_)
    out.Add(kDropped, LabelSet().With("reason", DropReasonName(reason)), count);
  if (!said->drops.empty()) out.records.push_back(std::move(*said));
}

}  // namespace walkdown::inline collect
