// A datagram is a header and samples; a sample is a few fields and records. Samples and records are all
// `tag, length, body`, so unknown ones are skipped by their length.
#include "formats/fabric/sflow.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "base/text.h"
#include "formats/fabric/ip_address.h"
#include "formats/fabric/packet.h"
#include "formats/registry.h"

/// @formats Other inputs
/// - sFlow version 5, IPFIX and NetFlow version 9 may be in pcap or pcapng, or bare datagrams. An IPFIX
///   template applies to its exporter's records in every file given. IPFIX may carry flows, or the heads of
///   sampled packets.
/// - sFlow gives interface, Ethernet, optics, PFC, CPU steal and NVML counters, sampled packets, and drops
///   with their reasons. Packets are read through VLAN tags and VXLAN, in IPv4 and IPv6, down to RoCEv2's
///   opcode and queue pair. A server dates datagrams when they arrive.
/// - A sampled packet gives a flow only if it names its output port. Linux sets none on ingress, so sample on
///   egress, as `deploy/examples/hsflowd.conf` does.

namespace walkdown::inline formats {
namespace {

constexpr std::uint32_t kDeviceItself = 0x3fffffff;

template <typename Visit>
void ForEachRecord(BigEndian& in, const Visit& visit) {
  for (std::uint32_t left = in.U32(); left > 0; --left) {
    const std::uint32_t tag = in.U32();
    const std::string_view body = in.Opaque();
    if (!in.ok()) break;
    visit(tag, BigEndian(body));
  }
}

// False when no record describes an IP packet.
[[gnu::flatten]] bool TakePacket(BigEndian& records, SampledPacket& sample) {
  constexpr std::uint32_t kRawHeader = 1;
  constexpr std::uint32_t kIpv4Summary = 3;
  constexpr std::uint32_t kIpv6Summary = 4;
  constexpr std::uint32_t kEthernet = 1;
  bool found = false;
  const auto take = [&](const Packet& packet, std::uint32_t bytes) {
    sample.flow.Describe(packet);
    sample.opcode = packet.opcode;
    sample.congestion_experienced = packet.congestion_experienced;
    sample.cnp = packet.IsCnp();
    sample.bytes = bytes;
    found = true;
  };
  ForEachRecord(records, [&](std::uint32_t tag, BigEndian in) {
    if (tag == kRawHeader) {
      const std::uint32_t protocol = in.U32();
      const std::uint32_t frame_bytes = in.U32();
      in.SkipWords(1);
      if (const auto packet = (protocol == kEthernet ? DecodeEthernet : DecodeIp)(in.Opaque()))
        take(*packet, frame_bytes);
    } else if ((tag == kIpv4Summary || tag == kIpv6Summary) && !found) {
      const std::size_t address_bytes = tag == kIpv4Summary ? 4 : 16;
      const std::uint32_t bytes = in.U32();
      in.SkipWords(1);
      Packet summary{.source = in.Bytes(address_bytes), .destination = in.Bytes(address_bytes)};
      in.SkipWords(1);
      summary.destination_port = static_cast<std::uint16_t>(in.U32());
      if (in.ok()) take(summary, bytes);
    }
  });
  return found;
}

void ReadDatagramFile(ByteStream& stream, Sink& sink) {
  constexpr std::size_t kLargestDatagram = 65535;
  SflowDecoder decoder(sink);
  if (!decoder.Decode(stream.Take(kLargestDatagram), {})) sink.Report(0, "the datagram ends inside a sample");
  decoder.Finish();
}

}  // namespace

bool IsSflowDatagram(std::string_view bytes) {
  BigEndian in(bytes);
  const std::uint32_t version = in.U32();
  const std::uint32_t address_type = in.U32();
  return version == 5 && (address_type == 1 || address_type == 2);
}

RefIndex SflowDecoder::Port(std::uint32_t if_index, std::string_view name) {
  return sink_.Ref({.kind = RefKind::kInterface,
                    .device = agent_->address,
                    .netdev = std::string(name),
                    .index = static_cast<int>(if_index)},
                   0);
}

SflowHeader ReadSflowHeader(std::string_view datagram) {
  BigEndian in(datagram);
  in.SkipWords(1);
  SflowHeader header{.agent = in.Bytes(in.U32() == 1 ? 4 : 16)};
  header.sub_agent = in.U32();
  header.sequence = in.U32();
  in.SkipWords(1);
  header.samples = in.rest();
  return header;
}

bool SflowDecoder::Decode(std::string_view datagram, Stamp received) {
  const SflowHeader header = ReadSflowHeader(datagram);
  const auto [known, added] =
      agents_.try_emplace(absl::string_view(header.agent.begin(), header.agent.size()));
  agent_ = &known->second;
  if (added) agent_->address = AddressFromBytes(header.agent);
  now_ = received;
  BigEndian in(header.samples);
  bool whole = true;
  sampled_.clear();
  ForEachRecord(in, [&](std::uint32_t tag, BigEndian body) {
    if (tag == 1 || tag == 3) whole &= FlowSample(body, tag == 3);
    if (tag == 2 || tag == 4) whole &= CounterSample(body, tag == 4);
    if (tag == 5) whole &= DropSample(body);
  });
  options_.sampled ? options_.sampled(sampled_) : AddFlows();
  return whole && in.ok();
}

bool SflowDecoder::FlowSample(BigEndian in, bool expanded) {
  constexpr std::uint32_t kOnePort = 0;
  constexpr std::uint32_t kDiscarded = 1;
  ++sink_.counts().flow_samples;
  in.SkipWords(expanded ? 3 : 2);
  const double rate = in.U32();
  in.SkipWords(expanded ? 4 : 3);
  const std::uint32_t first = in.U32();
  const std::uint32_t format = expanded ? first : first >> 30U;
  const std::uint32_t output = expanded ? in.U32() : first & kDeviceItself;
  SampledPacket& sample = sampled_.emplace_back();
  const bool found = TakePacket(in, sample);
  if (found && format != kDiscarded) {
    // Other traffic is summed by host pair: every client connection has a port of its own.
    if (!sample.flow.roce) sample.flow.port = 0;
    sample.flow.egress = format == kOnePort && output != kDeviceItself ? output : 0;
    sample.bytes *= rate;
    return in.ok();
  }
  if (found) {
    const RefIndex agent = sink_.Ref({.kind = RefKind::kSwitch, .device = agent_->address}, 0);
    sink_.Add<DropDetail>({{.packet = sample.flow.Key(), .reason = output}, agent, now_});
  }
  sampled_.pop_back();
  return in.ok();
}

void SflowDecoder::AddFlows() {
  if (sampled_.empty()) return;

  const Stamp bucket{.base = now_.base,
                     .reading = now_.reading - now_.reading.time_since_epoch() % kFlowBucket};
  for (SampledPacket& sample : sampled_) {
    sample.flow.vxlan = sample.flow.vlan = 0;
    agent_->flows.prefetch(sample.flow);
  }
  for (const SampledPacket& sample : sampled_) {
    const FlowKey& key = sample.flow;
    if (key.egress == 0) {
      ++without_output_;
      continue;
    }
    const OpenFlow fresh{0, bucket.reading};
    const auto [entry, added] = agent_->flows.try_emplace(key, fresh);
    OpenFlow& open = entry->second;
    if (added) {
      open.position = sink_.Add<FlowDetail>({{.packet = key.Key()}, Port(key.egress), bucket});
    } else if (open.bucket != bucket.reading) {
      Reported<FlowDetail>& before = sink_.Amend<FlowDetail>(open.position);
      before.detail.bytes = std::exchange(open, fresh).bytes;
      open.position = sink_.Add<FlowDetail>({{.packet = before.detail.packet}, before.subject, bucket});
    }
    open.bytes += sample.bytes;
  }
}

void SflowDecoder::Finish() {
  bool any_flow = false;
  for (const auto& [address, agent] : agents_) {
    any_flow = any_flow || !agent.flows.empty();
    for (const auto& [key, open] : agent.flows)
      sink_.Amend<FlowDetail>(open.position).detail.bytes = open.bytes;
  }
  // Linux samples a packet on ingress before it has chosen the output port.
  if (!any_flow && without_output_ > 0)
    sink_.Report(
        0, fmt::format("no flow sample names its output port, so {} went unused: sample on egress, which "
                       "in hsflowd is `psample {{ egress=on }}`",
                       Count(without_output_, "sample")));
}

bool SflowDecoder::DropSample(BigEndian in) {
  ++sink_.counts().drop_samples;
  in.SkipWords(5);
  const std::uint32_t output = in.U32();
  DropDetail drop{.reason = in.U32()};
  if (SampledPacket sample; TakePacket(in, sample)) drop.packet = sample.flow.Key();
  if (output != 0) drop.egress = Port(output);
  sink_.Add<DropDetail>(
      {std::move(drop), sink_.Ref({.kind = RefKind::kSwitch, .device = agent_->address}, 0), now_});
  return in.ok();
}

bool SflowDecoder::CounterSample(BigEndian in, bool expanded) {
  constexpr std::uint32_t kInterface = 0;
  constexpr std::uint32_t kContainer = 3;
  constexpr std::uint32_t kPortName = 1005;
  constexpr std::uint32_t kHostName = 2000;
  ++sink_.counts().counter_samples;
  in.SkipWords(1);
  const std::uint32_t source = in.U32();
  const std::uint32_t type = expanded ? source : source >> 24U;
  const std::uint32_t if_index = expanded ? in.U32() : source & 0xffffffU;
  ForEachRecord(in, [&](std::uint32_t tag, BigEndian body) {
    if (tag == kHostName && type != kContainer) {
      const std::string name(body.Opaque());
      if (!name.empty() && std::exchange(agent_->name, name) != name)
        sink_.AddAlias(agent_->address, name, true);
    } else if (type == kInterface && tag == kPortName) {
      Port(if_index, body.Opaque());
    } else if (type == kInterface) {
      PortCounters(tag, body, Port(if_index));
    } else if (type != kContainer) {
      HostCounters(tag, body);
    }
  });
  return in.ok();
}

const BinaryFormat kSflowDatagram{"sflow", IsSflowDatagram, ReadDatagramFile};

}  // namespace walkdown::inline formats
