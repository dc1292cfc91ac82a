#pragma once

#include <optional>
#include <string_view>

#include "model/records.h"

namespace walkdown {

struct Packet {
  PacketKey key;
  std::string_view udp_payload;  // As much of it as was captured; empty for other protocols.
};

// Each is empty when the bytes do not hold an IP header.
std::optional<Packet> DecodeEthernet(std::string_view frame);
std::optional<Packet> DecodeIp(std::string_view bytes);

}  // namespace walkdown
