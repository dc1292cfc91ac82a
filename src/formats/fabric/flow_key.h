#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>
#include <tuple>

#include "formats/fabric/packet.h"

namespace walkdown::inline formats {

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

  // Sets all but the egress.
  void Describe(const Packet& packet) {
    // Copies of a known size are a single instruction.
    const auto copy = [](std::string_view address, std::array<char, 16>& into) {
      into = {};
      if (address.size() == 4) std::memcpy(into.data(), address.begin(), 4);
      if (address.size() == 16) std::memcpy(into.data(), address.begin(), 16);
    };
    copy(packet.source, source);
    copy(packet.destination, destination);
    queue_pair = packet.queue_pair.value_or(0);
    vxlan = packet.vxlan;
    port = packet.destination_port;
    vlan = packet.vlan;
    dscp = packet.dscp;
    address_bytes = static_cast<std::uint8_t>(packet.source.size());
    roce = packet.queue_pair.has_value();
  }

  PacketKey Key() const {
    return Packet{.source = {source.data(), address_bytes},
                  .destination = {destination.data(), address_bytes},
                  .destination_port = port,
                  .dscp = static_cast<std::uint8_t>(dscp),
                  .queue_pair = roce ? std::optional(queue_pair) : std::nullopt}
        .Key();
  }

  bool operator==(const FlowKey& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};
static_assert(std::has_unique_object_representations_v<FlowKey>, "it is hashed and compared as bytes");

struct FlowKeyHash {
  [[gnu::flatten]] std::size_t operator()(const FlowKey& key) const {
    // Abseil mixes words inline, and bytes through a call.
    std::array<std::uint64_t, (sizeof key + 7) / 8> words{};
    std::memcpy(words.data(), &key, sizeof key);
    return std::apply([](auto... word) { return absl::HashOf(word...); }, words);
  }
};

template <typename Value>
using FlowTable = absl::flat_hash_map<FlowKey, Value, FlowKeyHash>;

}  // namespace walkdown::inline formats
