#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/observations/records.h"

namespace walkdown::inline formats {

// The headers of one packet, borrowed from its bytes. Of a VXLAN packet, those of the packet inside.
struct Packet {
  std::string_view source;  // 4 or 16 bytes.
  std::string_view destination;
  std::uint16_t destination_port = 0;
  std::uint8_t dscp = 0;
  bool congestion_experienced = false;  // A switch has marked it with ECN.
  std::uint16_t vlan = 0;
  std::uint32_t vxlan = 0;
  std::optional<std::uint32_t> queue_pair;  // At the destination. Set for RoCEv2 only, as is the opcode.
  std::uint8_t opcode = 0;
  std::string_view udp_payload;  // As much of it as was captured; empty for other protocols.

  // RoCEv2's congestion notification.
  bool IsCnp() const { return queue_pair && opcode >> 5U == 4; }
  PacketKey Key() const;
};

// Each is empty when the bytes do not hold an IP header.
std::optional<Packet> DecodeEthernet(std::string_view frame);
std::optional<Packet> DecodeIp(std::string_view bytes);

}  // namespace walkdown::inline formats
