#include "formats/fabric/ipfix.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/big_endian.h"
#include "formats/fabric/ip_address.h"
#include "formats/fabric/ipfix_message.h"
#include "formats/fabric/packet.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

// Information elements, from IANA's registry.
enum Element : std::uint16_t {
  kOctets = 1,
  kPackets = 2,
  kClassOfService = 5,
  kSourceIpv4 = 8,
  kDestinationPort = 11,
  kDestinationIpv4 = 12,
  kEgressInterface = 14,
  kEndUptime = 21,
  kStartUptime = 22,
  kSourceIpv6 = 27,
  kDestinationIpv6 = 28,
  kSamplingInterval = 34,
  kSamplerInterval = 50,
  kForwardingStatus = 89,
  kStartSeconds = 150,
  kEndSeconds = 151,
  kStartMilliseconds = 152,
  kEndMilliseconds = 153,
  kStartMicroseconds = 154,
  kEndMicroseconds = 155,
  kStartNanoseconds = 156,
  kEndNanoseconds = 157,
  kStartMicrosecondsAgo = 158,
  kEndMicrosecondsAgo = 159,
  kSamplingPacketInterval = 305,
  kSamplingPacketSpace = 306,
  kFrameSize = 312,
  kIpHeaderSection = 313,
  kFrameSection = 315,
  kLayer2Octets = 352,
};

std::string_view Field(const FlowRecord& record, std::initializer_list<Element> elements) {
  for (const Element element : elements) {
    if (const auto found = record.find(element); found != record.end()) return found->second;
  }
  return {};
}

double Number(const FlowRecord& record, std::initializer_list<Element> elements) {
  double number = 0;
  for (const char byte : Field(record, elements).substr(0, 8))
    number = number * 256 + static_cast<unsigned char>(byte);
  return number;
}

// One packet in how many was looked at. 0 when the record does not say.
double SamplingRate(const FlowRecord& record) {
  const double taken = Number(record, {kSamplingPacketInterval});
  const double skipped = Number(record, {kSamplingPacketSpace});
  if (taken > 0) return skipped > 0 ? (taken + skipped) / taken : taken;
  return Number(record, {kSamplingInterval, kSamplerInterval});
}

// The elements in which a record may give one end of its flow's life.
struct FlowTimeElements {
  Element seconds;
  Element milliseconds;
  Element microseconds;
  Element nanoseconds;
  Element microseconds_ago;
  Element since_boot;
};
constexpr FlowTimeElements kFlowStartElements{kStartSeconds,     kStartMilliseconds,    kStartMicroseconds,
                                              kStartNanoseconds, kStartMicrosecondsAgo, kStartUptime};
constexpr FlowTimeElements kFlowEndElements{kEndSeconds,     kEndMilliseconds,    kEndMicroseconds,
                                            kEndNanoseconds, kEndMicrosecondsAgo, kEndUptime};

// The two finest units are both sent as NTP's timestamp: seconds since 1900 in 32 bits, which wrap in 2036,
// and a binary fraction.
Time FromNtpTimestamp(double timestamp) {
  constexpr double kEra = 4294967296;
  constexpr double kSecondsFrom1900To1970 = 2208988800;
  const double seconds = timestamp / kEra - kSecondsFrom1900To1970;
  return FromUnixSeconds(seconds < 0 ? seconds + kEra : seconds);
}

Duration AgeAtExport(const FlowRecord& record, const FlowMessage& message, const FlowTimeElements& time) {
  if (record.contains(time.milliseconds))
    return message.exported - FromUnixSeconds(Number(record, {time.milliseconds}) / 1e3);
  if (record.contains(time.microseconds) || record.contains(time.nanoseconds))
    return message.exported - FromNtpTimestamp(Number(record, {time.microseconds, time.nanoseconds}));
  if (record.contains(time.seconds))
    return message.exported - FromUnixSeconds(Number(record, {time.seconds}));
  if (message.uptime && record.contains(time.since_boot))
    return *message.uptime - FromSeconds(Number(record, {time.since_boot}) / 1e3);
  return FromSeconds(Number(record, {time.microseconds_ago}) / 1e6);
}

// When the flow was active, counted back from its export, which `sent` dates on the best clock at hand.
Interval Lifetime(const FlowRecord& record, const FlowMessage& message, Time sent) {
  constexpr Duration kLongestFlow = 1h;
  const auto ago = [&](const FlowTimeElements& time) {
    return sent - std::clamp<Duration>(AgeAtExport(record, message, time), 0s, kLongestFlow);
  };
  const Time end = ago(kFlowEndElements);
  return {std::min(end, ago(kFlowStartElements)), end};
}

// RFC 7133: a record may hold the head of one sampled packet in place of a flow's addresses.
std::optional<Packet> SampledHead(const FlowRecord& record) {
  if (record.contains(kFrameSection)) return DecodeEthernet(Field(record, {kFrameSection}));
  return DecodeIp(Field(record, {kIpHeaderSection}));
}

double OctetsIn(const FlowRecord& record) {
  const double stated = Number(record, {kOctets, kLayer2Octets, kFrameSize});
  return stated > 0 ? stated : static_cast<double>(Field(record, {kFrameSection, kIpHeaderSection}).size());
}

struct Received {
  const FlowExport* held = nullptr;
  FlowMessage message;

  auto FlowExporterState() const { return std::tuple(held->exporter, message.version, message.domain); }
};

using FlowExporterState = std::tuple<std::string, std::uint16_t, std::uint32_t>;

class Templates {
 public:
  void Add(const Received& received) {
    for (const FlowTemplate& layout : received.message.templates)
      known_[{received.FlowExporterState(), layout.id}].insert_or_assign(received.message.exported, &layout);
  }

  // An id can be reused. The last one sent before the data applies, else the first sent after it.
  const FlowTemplate* Find(const Received& received, std::uint16_t id) const {
    const auto versions = known_.find({received.FlowExporterState(), id});
    if (versions == known_.end()) return nullptr;
    const auto later = versions->second.upper_bound(received.message.exported);
    return (later == versions->second.begin() ? later : std::prev(later))->second;
  }

 private:
  std::map<std::pair<FlowExporterState, std::uint16_t>, std::map<Time, const FlowTemplate*>> known_;
};

void AddRecord(const FlowRecord& record, const Received& received, double rate, Sink& sink) {
  constexpr std::uint32_t kFilterReason = 258;
  const auto small = [&](Element element) {
    return static_cast<std::uint32_t>(std::min(Number(record, {element}), 2e9));
  };
  ++sink.counts().flow_records;
  PacketKey packet{.source_ip = AddressFromBytes(Field(record, {kSourceIpv4, kSourceIpv6})),
                   .destination_ip = AddressFromBytes(Field(record, {kDestinationIpv4, kDestinationIpv6})),
                   .destination_port = static_cast<std::uint16_t>(small(kDestinationPort)),
                   .dscp = static_cast<std::uint8_t>(small(kClassOfService) >> 2U)};
  if (const std::optional<Packet> head = packet.source_ip.empty() ? SampledHead(record) : std::nullopt) {
    packet = head->Key();
    // Other traffic is summed by host pair, as sFlow's is.
    if (!packet.queue_pair) packet.destination_port = 0;
  }
  const std::string& exporter = received.held->exporter;
  const RefIndex device = sink.Ref({.kind = RefKind::kSwitch, .device = exporter}, 0);
  if (packet.source_ip.empty()) return;
  const Interval active =
      Lifetime(record, received.message, received.held->captured.value_or(received.message.exported));
  // RFC 7270: "ACL deny" and "ACL drop".
  if (const std::uint32_t status = small(kForwardingStatus); status == 129 || status == 130) {
    sink.Add<DropDetail>(
        {{.packet = packet, .reason = kFilterReason, .packets = std::max(small(kPackets), 1U)},
         device,
         {ClockBase::kCollector, active.from}});
    return;
  }
  if (small(kEgressInterface) == 0) return;
  const RefIndex port = sink.Ref(
      {.kind = RefKind::kPort, .device = exporter, .index = static_cast<int>(small(kEgressInterface))}, 0);
  const double bytes =
      OctetsIn(record) * std::max(SamplingRate(record) > 0 ? SamplingRate(record) : rate, 1.0);
  const Duration length = active.Length() + 1us;
  for (Time bucket = active.from - active.from.time_since_epoch() % kFlowBucket; bucket <= active.to;
       bucket += kFlowBucket) {
    const Duration inside = std::min(active.to + 1us, bucket + kFlowBucket) - std::max(active.from, bucket);
    sink.Add<FlowDetail>(
        {{packet, bytes * Seconds(inside) / Seconds(length)}, port, {ClockBase::kCollector, bucket}});
  }
}

void DecodeSource(std::span<const Received> messages, const Templates& templates,
                  const std::map<FlowExporterState, double>& rates, Observations& out) {
  Sink sink(out);
  std::size_t cut_short = 0;
  std::size_t without_template = 0;
  std::size_t packet_samples = 0;
  for (const Received& received : messages) {
    const auto rate = rates.find(received.FlowExporterState());
    if (!received.message.whole) ++cut_short;
    for (const auto& [id, data] : received.message.data_sets) {
      const FlowTemplate* const layout = templates.Find(received, id);
      if (layout == nullptr) ++without_template;
      if (layout == nullptr || layout->options) continue;
      for (const FlowRecord& record : ParseFlowRecords(*layout, data)) {
        if (!Field(record, {kFrameSection, kIpHeaderSection}).empty()) ++packet_samples;
        AddRecord(record, received, rate == rates.end() ? 1 : rate->second, sink);
      }
    }
  }
  if (cut_short > 0) sink.Report(0, fmt::format("{} cut short", Count(cut_short, "message")));
  if (without_template > 0)
    sink.Report(
        0, fmt::format("no file holds the template of {}: capture until the exporter repeats its templates",
                       Count(without_template, "data set")));
  const bool unused = packet_samples > 0 && out.flows.empty() && out.drops.empty();
  if (unused)
    sink.Report(0, fmt::format("no packet sample has both an IP header and an output port, so {} went unused",
                               Count(packet_samples, "sample")));
  if (cut_short + without_template > 0 || unused) out.report.status = SourceStatus::kPartial;
}

// A file of IPFIX may hold many messages. NetFlow's header has no length, so its file is one datagram.
void ReadDatagrams(ByteStream& stream, Sink& sink) {
  constexpr std::size_t kLargestDatagram = 65535;
  while (IsFlowExport(stream.Peek(kLargestDatagram))) {
    BigEndian header(stream.Peek(4));
    const std::size_t length = header.U16() == 10 ? header.U16() : kLargestDatagram;
    sink.AddFlowExport({.bytes = std::string(stream.Take(length))});
  }
  if (!stream.Peek(1).empty()) sink.Report(0, "what follows the last message is not IPFIX");
}

}  // namespace

bool IsFlowExport(std::string_view bytes) {
  constexpr std::uint16_t kShortestMessage = 20;
  BigEndian in(bytes);
  const std::uint16_t version = in.U16();
  const std::uint16_t length = in.U16();
  in.SkipWords(version == 9 ? 4 : 3);
  const std::uint16_t set = in.U16();
  const std::uint16_t set_length = in.U16();
  if (!in.ok() || set_length < 4) return false;
  if (version == 9) return (set < 2 || set > 255) && set_length <= bytes.size();
  return version == 10 && length >= kShortestMessage && (set == 2 || set == 3 || set > 255) &&
         set_length < length;
}

void DecodeFlowExports(std::span<Observations> sources) {
  std::vector<std::vector<Received>> by_source(sources.size());
  std::map<std::string, std::size_t> by_path;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const FlowExport& held : sources[i].flow_exports)
      by_source[i].push_back({&held, ParseFlowMessage(held.bytes)});
    if (!by_source[i].empty()) by_path.emplace(fmt::format("{} {}", sources[i].report.path, i), i);
  }
  Templates templates;
  for (const auto& [path, i] : by_path) {
    for (const Received& received : by_source[i]) templates.Add(received);
  }
  std::map<FlowExporterState, double> rates;
  for (const auto& [path, i] : by_path) {
    for (const Received& received : by_source[i]) {
      for (const auto& [id, data] : received.message.data_sets) {
        const FlowTemplate* const layout = templates.Find(received, id);
        if (layout == nullptr || !layout->options) continue;
        for (const FlowRecord& record : ParseFlowRecords(*layout, data))
          rates[received.FlowExporterState()] =
              std::max(rates[received.FlowExporterState()], SamplingRate(record));
      }
    }
  }
  for (const auto& [path, i] : by_path) DecodeSource(by_source[i], templates, rates, sources[i]);
  for (Observations& source : sources) source.flow_exports.clear();
}

const BinaryFormat kFlowExportDatagram{"ipfix", IsFlowExport, ReadDatagrams};

}  // namespace walkdown::inline formats
