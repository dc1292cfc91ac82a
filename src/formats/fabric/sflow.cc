// A datagram is a header and samples; a sample is a few fields and records. Samples and records are all
// `tag, length, body`, so unknown ones are skipped by their length.
#include "formats/fabric/sflow.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "formats/fabric/ip_address.h"
#include "formats/fabric/packet.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

constexpr std::uint32_t kUnsupported = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint32_t kDeviceItself = 0x3fffffff;

struct Record {
  std::uint32_t tag;
  std::string_view body;
};

std::vector<Record> TakeRecords(BigEndian& in) {
  std::vector<Record> records;
  for (std::uint32_t left = in.U32(); left > 0; --left) {
    const std::uint32_t tag = in.U32();
    const std::string_view body = in.Opaque();
    if (!in.ok()) break;
    records.push_back({tag, body});
  }
  return records;
}

struct SampledPacket {
  PacketKey key;
  std::uint32_t frame_bytes = 0;
};

std::optional<SampledPacket> FindPacket(const std::vector<Record>& records) {
  constexpr std::uint32_t kRawHeader = 1;
  constexpr std::uint32_t kIpv4Summary = 3;
  constexpr std::uint32_t kEthernet = 1;
  std::optional<SampledPacket> summary;
  for (const Record& record : records) {
    BigEndian in(record.body);
    if (record.tag == kRawHeader) {
      const std::uint32_t protocol = in.U32();
      const std::uint32_t frame_bytes = in.U32();
      in.SkipWords(1);
      if (auto packet = protocol == kEthernet ? DecodeEthernet(in.Opaque()) : DecodeIp(in.Opaque())) {
        return SampledPacket{.key = std::move(packet->key), .frame_bytes = frame_bytes};
      }
    } else if (record.tag == kIpv4Summary) {
      SampledPacket packet{.frame_bytes = in.U32()};
      in.SkipWords(1);
      packet.key.source_ip = AddressFromBytes(in.Bytes(4));
      packet.key.destination_ip = AddressFromBytes(in.Bytes(4));
      in.SkipWords(1);
      packet.key.destination_port = static_cast<std::uint16_t>(in.U32());
      if (in.ok()) summary = std::move(packet);
    }
  }
  return summary;
}

void ReadDatagramFile(ByteStream& stream, Sink& sink) {
  constexpr std::size_t kLargestDatagram = 65535;
  if (!SflowDecoder(sink).Decode(stream.Take(kLargestDatagram), {}))
    sink.Report(0, "the datagram ends inside a sample");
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
                    .device = agent_,
                    .netdev = std::string(name),
                    .index = static_cast<int>(if_index)},
                   0);
}

bool SflowDecoder::Decode(std::string_view datagram, Stamp received) {
  BigEndian in(datagram);
  in.SkipWords(1);
  agent_ = AddressFromBytes(in.Bytes(in.U32() == 1 ? 4 : 16));
  now_ = received;
  in.SkipWords(3);
  bool whole = true;
  for (const Record& sample : TakeRecords(in)) {
    const BigEndian body(sample.body);
    if (sample.tag == 1 || sample.tag == 3) whole &= FlowSample(body, sample.tag == 3);
    if (sample.tag == 2 || sample.tag == 4) whole &= CounterSample(body, sample.tag == 4);
    if (sample.tag == 5) whole &= DropSample(body);
  }
  return whole && in.ok();
}

bool SflowDecoder::FlowSample(BigEndian in, bool expanded) {
  constexpr std::uint32_t kOnePort = 0;
  constexpr std::uint32_t kDiscarded = 1;
  ++sink_.out().counts.flow_samples;
  in.SkipWords(expanded ? 3 : 2);
  const double rate = in.U32();
  in.SkipWords(expanded ? 4 : 3);
  const std::uint32_t first = in.U32();
  const std::uint32_t format = expanded ? first : first >> 30U;
  const std::uint32_t output = expanded ? in.U32() : first & kDeviceItself;
  std::optional<SampledPacket> packet = FindPacket(TakeRecords(in));
  if (packet && format == kDiscarded) {
    const RefIndex agent = sink_.Ref({.kind = RefKind::kSwitch, .device = agent_}, 0);
    sink_.out().drops.push_back({{.packet = std::move(packet->key), .reason = output}, agent, now_});
  } else if (packet && format == kOnePort && output != 0 && output != kDeviceItself) {
    // Other traffic is summed by host pair: every client connection has a port of its own.
    if (!packet->key.queue_pair) packet->key.destination_port = 0;
    std::vector<Reported<FlowDetail>>& flows = sink_.out().flows;
    const Stamp bucket{.base = now_.base,
                       .reading = now_.reading - now_.reading.time_since_epoch() % kFlowBucket};
    const RefIndex port = Port(output);
    const auto [open, added] = open_flows_.try_emplace({port, packet->key}, flows.size());
    if (added || flows[open->second].stamp.reading != bucket.reading) {
      open->second = flows.size();
      flows.push_back({{.packet = std::move(packet->key)}, port, bucket});
    }
    flows[open->second].detail.bytes += rate * packet->frame_bytes;
  }
  return in.ok();
}

bool SflowDecoder::DropSample(BigEndian in) {
  ++sink_.out().counts.drop_samples;
  in.SkipWords(5);
  const std::uint32_t output = in.U32();
  DropDetail drop{.reason = in.U32()};
  if (std::optional<SampledPacket> packet = FindPacket(TakeRecords(in))) drop.packet = std::move(packet->key);
  if (output != 0) drop.egress = Port(output);
  sink_.out().drops.push_back(
      {std::move(drop), sink_.Ref({.kind = RefKind::kSwitch, .device = agent_}, 0), now_});
  return in.ok();
}

bool SflowDecoder::CounterSample(BigEndian in, bool expanded) {
  constexpr std::uint32_t kOptics = 10;
  constexpr std::uint32_t kPortName = 1005;
  constexpr std::uint32_t kHostName = 2000;
  ++sink_.out().counts.counter_samples;
  in.SkipWords(1);
  const std::uint32_t source = in.U32();
  const bool is_interface = (expanded ? source : source >> 24U) == 0;
  const std::uint32_t if_index = expanded ? in.U32() : source & 0xffffffU;
  for (const Record& record : TakeRecords(in)) {
    BigEndian body(record.body);
    if (record.tag == kHostName &&
        (expanded ? source : source >> 24U) != 3) {  // Type 3 is a container or VM.
      const std::string name(body.Opaque());
      if (!name.empty() && std::exchange(agent_names_[agent_], name) != name) {
        sink_.out().aliases.push_back({.address = agent_, .name = name, .from_device = true});
      }
    } else if (is_interface && record.tag == kPortName) {
      Port(if_index, body.Opaque());
    } else if (is_interface && record.tag == kOptics) {
      OpticCounters(body, Port(if_index));
    } else if (is_interface) {
      InterfaceCounters(record.tag, body, Port(if_index));
    }
  }
  return in.ok();
}

void SflowDecoder::InterfaceCounters(std::uint32_t tag, BigEndian in, RefIndex port) {
  constexpr std::uint32_t kGeneric = 1;
  constexpr std::uint32_t kEthernet = 2;
  constexpr std::uint32_t kOperationallyUp = 2;
  const std::string variant = fmt::format("sflow:{}", tag);
  const auto count = [&](Signal signal) {
    const std::uint32_t value = in.U32();
    if (in.ok() && value != kUnsupported) sink_.Sample(port, signal, value, 0, variant, now_, {.bits = 32});
  };
  if (tag == kGeneric) {
    in.SkipWords(5);
    const bool up = (in.U32() & kOperationallyUp) != 0;
    if (in.ok()) sink_.Sample(port, Signal::kLinkUp, up ? 1 : 0, 0, variant, now_);
    in.SkipWords(6);
    count(Signal::kFrameErrors);
    in.SkipWords(1);
    const std::uint64_t octets = in.U64();
    if (in.ok() && ~octets != 0)
      sink_.Sample(port, Signal::kTxBytes, static_cast<double>(octets), 0, variant, now_);
    in.SkipWords(3);
    count(Signal::kTxDiscards);
  } else if (tag == kEthernet) {
    in.SkipWords(1);
    count(Signal::kFrameErrors);
    in.SkipWords(10);
    count(Signal::kSymbolErrors);
  }
}

void SflowDecoder::OpticCounters(BigEndian in, RefIndex port) {
  in.SkipWords(4);
  for (std::uint32_t lanes = in.U32(); lanes > 0 && in.ok(); --lanes) {
    const std::string lane = fmt::format("lane {}", in.U32());
    in.SkipWords(1);
    for (const auto& signals : {std::array{Signal::kTxPower, Signal::kTxPowerFloor},
                                std::array{Signal::kRxPower, Signal::kRxPowerFloor}}) {
      for (const Signal signal : signals) {
        const std::uint32_t microwatts = in.U32();
        if (microwatts != 0 && microwatts != kUnsupported)
          sink_.Sample(port, signal, 10 * std::log10(microwatts / 1e3), 0, lane, now_);
      }
      in.SkipWords(2);
    }
  }
}

const BinaryFormat kSflowDatagram{"sflow", IsSflowDatagram, ReadDatagramFile};

}  // namespace walkdown
