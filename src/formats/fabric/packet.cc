#include "formats/fabric/packet.h"

#include "formats/fabric/big_endian.h"
#include "formats/fabric/ip_address.h"

namespace walkdown {
namespace {

constexpr std::uint8_t kTcp = 6;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint16_t kRocePort = 4791;

void DecodeTransport(std::uint8_t protocol, BigEndian in, Packet& packet) {
  if (protocol != kTcp && protocol != kUdp) return;
  in.U16();
  packet.key.destination_port = in.U16();
  if (protocol == kTcp) return;
  const std::uint16_t length = in.U16();
  in.U16();
  if (length >= 8) packet.udp_payload = in.rest().substr(0, length - 8U);
  if (packet.key.destination_port != kRocePort) return;
  // The base transport header: opcode, flags and partition key, then the destination QP in 24 bits.
  in.SkipWords(1);
  const std::uint32_t queue_pair = in.U32() & 0xffffffU;
  if (in.ok()) packet.key.queue_pair = queue_pair;
}

}  // namespace

std::optional<Packet> DecodeEthernet(std::string_view frame) {
  BigEndian in(frame);
  in.Bytes(12);
  std::uint16_t type = in.U16();
  while (type == 0x8100 || type == 0x88a8) type = static_cast<std::uint16_t>(in.U32());  // VLAN tags.
  return type == 0x0800 || type == 0x86dd ? DecodeIp(in.rest()) : std::nullopt;
}

std::optional<Packet> DecodeIp(std::string_view bytes) {
  BigEndian in(bytes);
  const std::uint32_t first = in.U32();
  const std::uint32_t version = first >> 28U;
  if (version != 4 && version != 6) return std::nullopt;
  Packet packet;
  std::uint8_t protocol = 0;
  if (version == 4) {
    packet.key.dscp = (first >> 18U) & 0x3fU;
    const bool later_fragment = (in.U32() & 0x1fffU) != 0;
    protocol = static_cast<std::uint8_t>(in.U32() >> 16U);
    if (later_fragment) protocol = 0;
  } else {
    packet.key.dscp = (first >> 22U) & 0x3fU;
    protocol = static_cast<std::uint8_t>(in.U32() >> 8U);
  }
  packet.key.source_ip = AddressFromBytes(in.Bytes(version == 4 ? 4 : 16));
  packet.key.destination_ip = AddressFromBytes(in.Bytes(version == 4 ? 4 : 16));
  if (!in.ok()) return std::nullopt;
  if (const std::uint32_t words = (first >> 24U) & 0xfU; version == 4 && words > 5) in.SkipWords(words - 5);
  DecodeTransport(protocol, in, packet);
  return packet;
}

}  // namespace walkdown
