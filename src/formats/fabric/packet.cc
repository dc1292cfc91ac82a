#include "formats/fabric/packet.h"

#include "formats/fabric/big_endian.h"
#include "formats/fabric/ip_address.h"

namespace walkdown::inline formats {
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

// These fill in a packet that is still as it was made. Copying one just after its fields were written
// stalls the processor.
bool ReadIp(std::string_view bytes, Packet& packet) {
  BigEndian in(bytes);
  const std::uint32_t first = in.U32();
  const std::uint32_t version = first >> 28U;
  if (version != 4 && version != 6) return false;
  const std::uint32_t traffic_class = first >> (version == 4 ? 16U : 20U);
  packet.dscp = static_cast<std::uint8_t>((traffic_class >> 2U) & 0x3fU);
  packet.congestion_experienced = (traffic_class & 3U) == 3;
  const bool later_fragment = version == 4 && (in.U32() & 0x1fffU) != 0;
  const auto protocol = static_cast<std::uint8_t>(in.U32() >> (version == 4 ? 16U : 8U));
  packet.source = in.Bytes(version == 4 ? 4 : 16);
  packet.destination = in.Bytes(version == 4 ? 4 : 16);
  if (!in.ok()) return false;
  if (const std::uint32_t words = (first >> 24U) & 0xfU; version == 4 && words > 5) in.SkipWords(words - 5);
  if (!later_fragment) DecodeTransport(protocol, in, packet);
  return true;
}

bool ReadEthernet(std::string_view frame, Packet& packet) {
  BigEndian in(frame);
  in.Bytes(12);
  std::uint16_t type = in.U16();
  while (type == 0x8100 || type == 0x88a8) {
    packet.vlan = in.U16() & 0xfffU;
    type = in.U16();
  }
  return (type == 0x0800 || type == 0x86dd) && ReadIp(in.rest(), packet);
}

// The outer addresses are the tunnel's ends, and name no NIC of a job. Switches mark the outer header.
void Untunnel(Packet& packet) {
  if (packet.destination_port != kVxlanPort) return;
  BigEndian in(packet.udp_payload);
  in.SkipWords(1);
  Packet inner{.vxlan = in.U32() >> 8U};
  if (!ReadEthernet(in.rest(), inner)) return;
  inner.vlan = packet.vlan;
  inner.congestion_experienced |= packet.congestion_experienced;
  packet = inner;
}

template <bool (*Read)(std::string_view, Packet&)>
[[gnu::flatten]] std::optional<Packet> Decoded(std::string_view bytes) {
  std::optional<Packet> packet(std::in_place);
  Read(bytes, *packet) ? Untunnel(*packet) : packet.reset();
  return packet;
}

}  // namespace

PacketKey Packet::Key() const {
  return {AddressFromBytes(source), AddressFromBytes(destination), destination_port, queue_pair, dscp};
}

std::optional<Packet> DecodeEthernet(std::string_view frame) { return Decoded<ReadEthernet>(frame); }

std::optional<Packet> DecodeIp(std::string_view bytes) { return Decoded<ReadIp>(bytes); }

}  // namespace walkdown::inline formats
