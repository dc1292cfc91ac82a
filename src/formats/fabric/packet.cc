#include "formats/fabric/packet.h"

#include "formats/fabric/big_endian.h"
#include "formats/fabric/ip_address.h"

namespace walkdown {
namespace {

constexpr std::uint8_t kTcp = 6;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint16_t kVxlanPort = 4789;

void DecodeTransport(std::uint8_t protocol, BigEndian in, Packet& packet) {
  if (protocol != kTcp && protocol != kUdp) return;
  in.U16();
  packet.destination_port = in.U16();
  if (protocol == kTcp) return;
  const std::uint16_t length = in.U16();
  in.U16();
  if (length >= 8) packet.udp_payload = in.rest().substr(0, length - 8U);
  if (packet.destination_port != kRocePort) return;
  // The base transport header: opcode, flags and partition key, then the destination QP in 24 bits.
  packet.opcode = static_cast<std::uint8_t>(in.U32() >> 24U);
  const std::uint32_t queue_pair = in.U32() & 0xffffffU;
  if (in.ok()) packet.queue_pair = queue_pair;
}

std::optional<Packet> OuterIp(std::string_view bytes) {
  BigEndian in(bytes);
  const std::uint32_t first = in.U32();
  const std::uint32_t version = first >> 28U;
  if (version != 4 && version != 6) return std::nullopt;
  const std::uint32_t traffic_class = first >> (version == 4 ? 16U : 20U);
  Packet packet{.dscp = static_cast<std::uint8_t>((traffic_class >> 2U) & 0x3fU),
                .congestion_experienced = (traffic_class & 3U) == 3};
  const bool later_fragment = version == 4 && (in.U32() & 0x1fffU) != 0;
  const auto protocol = static_cast<std::uint8_t>(in.U32() >> (version == 4 ? 16U : 8U));
  packet.source = in.Bytes(version == 4 ? 4 : 16);
  packet.destination = in.Bytes(version == 4 ? 4 : 16);
  if (!in.ok()) return std::nullopt;
  if (const std::uint32_t words = (first >> 24U) & 0xfU; version == 4 && words > 5) in.SkipWords(words - 5);
  if (!later_fragment) DecodeTransport(protocol, in, packet);
  return packet;
}

std::optional<Packet> OuterEthernet(std::string_view frame) {
  BigEndian in(frame);
  in.Bytes(12);
  std::uint16_t type = in.U16();
  std::uint16_t vlan = 0;
  while (type == 0x8100 || type == 0x88a8) {
    vlan = in.U16() & 0xfffU;
    type = in.U16();
  }
  std::optional<Packet> packet = type == 0x0800 || type == 0x86dd ? OuterIp(in.rest()) : std::nullopt;
  if (packet) packet->vlan = vlan;
  return packet;
}

// The outer addresses are the tunnel's ends, and name no NIC of a job. Switches mark the outer header.
std::optional<Packet> Untunnelled(const std::optional<Packet>& outer) {
  if (!outer || outer->destination_port != kVxlanPort) return outer;
  BigEndian in(outer->udp_payload);
  in.SkipWords(1);
  const std::uint32_t network = in.U32() >> 8U;
  std::optional<Packet> inner = OuterEthernet(in.rest());
  if (!inner) return outer;
  inner->vxlan = network;
  inner->vlan = outer->vlan;
  inner->congestion_experienced |= outer->congestion_experienced;
  return inner;
}

}  // namespace

PacketKey Packet::Key() const {
  return {AddressFromBytes(source), AddressFromBytes(destination), destination_port, queue_pair, dscp};
}

std::optional<Packet> DecodeEthernet(std::string_view frame) { return Untunnelled(OuterEthernet(frame)); }

std::optional<Packet> DecodeIp(std::string_view bytes) { return Untunnelled(OuterIp(bytes)); }

}  // namespace walkdown
