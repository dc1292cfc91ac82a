#include "server/routes/traffic_summary.h"

#include <algorithm>
#include <array>
#include <map>

#include "live/fleet/fleet_views.h"
#include "model/catalogue/drop_reason.h"

namespace walkdown::inline server {
namespace {

class Tally {
 public:
  explicit Tally(std::span<const TrafficSecond> seconds) : seconds_(seconds) {}

  void Add(const PacketKey& packet, const std::string& reason, const std::string& device, std::size_t second,
           double amount) {
    amounts_[{packet.source_ip, packet.destination_ip, reason, device}][second] += amount;
  }

  std::vector<Conversation> Top(const Fleet& fleet, Attribution& attribution, Time now,
                                std::size_t most) const {
    std::vector<std::pair<double, const Amounts::value_type*>> ranked;
    for (const auto& entry : amounts_) {
      ranked.emplace_back(0, &entry);
      for (const auto& [second, amount] : entry.second) ranked.back().first += amount;
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.first; });
    ranked.resize(std::min(ranked.size(), most));

    std::set<std::string> addresses;
    for (const auto& [total, entry] : ranked) addresses.insert({entry->first[0], entry->first[1]});
    const std::map<std::string, AddressOwner> owners = attribution.OwnersOf(addresses, now);
    std::vector<Conversation> top;
    for (const auto& [total, entry] : ranked) {
      const auto& [source, destination, reason, device] = entry->first;
      Conversation& one = top.emplace_back(Conversation{
          .source = source,
          .destination = destination,
          .reason = reason,
          .device = device.empty() ? "" : KeyOfDevice(fleet, device),
          .sender = owners.at(source),
          .receiver = owners.at(destination),
          .rates = Trace(seconds_.size(), 0.0),
          .mean_rate = total / std::max(Seconds(seconds_.back().span.to - seconds_.front().span.from), 1.0)});
      for (const auto& [second, amount] : entry->second)
        one.rates[second] = amount / Seconds(seconds_[second].span.Length());
    }
    return top;
  }

 private:
  using Amounts = std::map<std::array<std::string, 4>, std::map<std::size_t, double>>;

  std::span<const TrafficSecond> seconds_;
  Amounts amounts_;
};

}  // namespace

Json EndJson(const std::string& address, const AddressOwner& owner) {
  return {{"address", TextOrNull(address)},
          {"host", TextOrNull(owner.host)},
          {"nic", TextOrNull(owner.nic)},
          {"job", TextOrNull(owner.job)},
          {"ranks", owner.ranks}};
}

TrafficSummary Summarise(const Fleet& fleet, Attribution& attribution, Time now,
                         std::span<const TrafficSecond> seconds, std::size_t most) {
  Tally flows(seconds);
  Tally drops(seconds);
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    for (const TopFlow& flow : seconds[i].flows) flows.Add(flow.packet, "", "", i, flow.bytes);
    for (const TopDrop& drop : seconds[i].drops)
      drops.Add(drop.packet, std::string(DropReasonName(drop.reason)), drop.device, i,
                static_cast<double>(drop.packets));
  }
  return {flows.Top(fleet, attribution, now, most), drops.Top(fleet, attribution, now, most)};
}

}  // namespace walkdown::inline server
