#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>

#include "formats/fabric/ip_address.h"
#include "formats/fabric/packet.h"

namespace walkdown {

// What tells the flows of one device apart, with no text to format or compare for each sample.
struct FlowKey {
  std::array<char, 16> source{};
  std::array<char, 16> destination{};
  std::uint32_t queue_pair = 0;
  std::uint32_t egress = 0;
  std::uint32_t vxlan = 0;
  std::uint16_t port = 0;
  std::uint16_t vlan = 0;
  std::uint16_t dscp = 0;
  std::uint8_t address_bytes = 0;  // 0 for all that a full table could not tell apart.
  bool roce = false;

  static FlowKey Of(const Packet& packet, std::uint32_t egress) {
    FlowKey key{.queue_pair = packet.queue_pair.value_or(0),
                .egress = egress,
                .vxlan = packet.vxlan,
                .port = packet.destination_port,
                .vlan = packet.vlan,
                .dscp = packet.dscp,
                .address_bytes = static_cast<std::uint8_t>(packet.source.size()),
                .roce = packet.queue_pair.has_value()};
    packet.source.copy(key.source.data(), key.source.size());
    packet.destination.copy(key.destination.data(), key.destination.size());
    return key;
  }

  PacketKey Key() const {
    return {AddressFromBytes({source.data(), address_bytes}),
            AddressFromBytes({destination.data(), address_bytes}), port,
            roce ? std::optional(queue_pair) : std::nullopt, static_cast<std::uint8_t>(dscp)};
  }

  bool operator==(const FlowKey& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};
static_assert(std::has_unique_object_representations_v<FlowKey>, "it is hashed and compared as bytes");

struct FlowKeyHash {
  std::size_t operator()(const FlowKey& key) const {
    return absl::Hash<absl::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
  }
};

template <typename Value>
using FlowTable = absl::flat_hash_map<FlowKey, Value, FlowKeyHash>;

}  // namespace walkdown
