// What a collector would capture: each switch's names, sampled RoCEv2 packets, and dropped-packet
// notifications.
#include <algorithm>
#include <map>
#include <set>

#include "sim/random.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

constexpr std::uint32_t kSamplingRate = 1U << 22U;
constexpr std::uint32_t kFrameBytes = 4158;
constexpr std::uint32_t kAclReason = 258;

std::string Words(std::initializer_list<std::uint64_t> words) {
  std::string bytes;
  for (const std::uint64_t word : words) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes.push_back(static_cast<char>(word >> shift));
  }
  return bytes;
}

std::uint64_t Wide(int value) { return static_cast<std::uint64_t>(value); }

std::string Opaque(const std::string& bytes) {
  return Words({bytes.size()}) + bytes + std::string((4 - bytes.size() % 4) % 4, '\0');
}

std::string Tagged(std::uint32_t tag, const std::string& body) { return Words({tag}) + Opaque(body); }

// Ethernet, IPv4 with DSCP 26, and UDP. Checksums are left zero.
std::string UdpFrame(std::uint32_t from, std::uint32_t to, std::uint32_t port, const std::string& payload) {
  return std::string(12, '\2') + std::string("\x08\x00", 2) +
         Words({0x456a0000U + 28 + payload.size(), 0x4000, 0x40110000, from, to, 0xc0000000U + port,
                (8 + payload.size()) << 16U}) +
         payload;
}

std::string HeaderRecord(const std::string& frame) {
  return Tagged(1, Words({1, kFrameBytes, 4}) + Opaque(frame));
}

std::string RoceRecord(const SimFleet& fleet, Slot from) {
  const std::string write_middle = Words({0x0700ffff, 0x100 + Wide(from.gpu), 0});
  return HeaderRecord(
      UdpFrame(SimFleet::NicAddress(from), SimFleet::NicAddress(fleet.Next(from)), 4791, write_middle));
}

std::string DropSample(const std::string& record) {
  return Tagged(5, Words({1, 0, 1, 0, 1, 0, kAclReason, 1}) + record);
}

std::uint32_t AgentOf(int device) { return 0x0a020001 + static_cast<std::uint32_t>(device); }

}  // namespace

std::string SflowDatagram(int device, std::uint32_t sequence, std::span<const std::string> samples) {
  std::string datagram = Words({5, 1, AgentOf(device), 0, sequence, 0, samples.size()});
  for (const std::string& sample : samples) datagram += sample;
  return datagram;
}

void SampleNames(const SimIncident& incident, const TakeSample& take) {
  const SimFleet& fleet = incident.fleet();
  for (int device = 0; device < fleet.switches(); ++device)
    take(device, Tagged(2, Words({1, 0x02000001, 1}) +
                               Tagged(2000, Opaque(fleet.Switch(device)) + Words({0, 0, 0, 0, 3, 2}) +
                                                Opaque("6.1.0"))));
  std::set<SwitchPort> ports;
  for (const Slot slot : fleet.JobSlots()) {
    for (const SwitchPort port : incident.Route(slot, 0)) ports.insert(port);
  }
  for (const SwitchPort port : ports)
    take(port.device,
         Tagged(2, Words({1, Wide(port.number), 1}) + Tagged(1005, Opaque(SimFleet::PortName(port)))));
}

void SampleTraffic(const SimIncident& incident, int second, Random& random, const TakeSample& take,
                   unsigned density) {
  const SimFleet& fleet = incident.fleet();
  const double chance = incident.Pace(second) * kRingBytesPerSecond / kFrameBytes / kSamplingRate;
  for (const Slot slot : incident.UsesRdma() ? fleet.JobSlots() : std::vector<Slot>()) {
    for (const SwitchPort port : incident.Route(slot, second)) {
      for (unsigned draw = 0; draw < density; ++draw) {
        if (random.Between(0, 1) < chance)
          take(port.device, Tagged(1, Words({1, 1, kSamplingRate / density, 0, 0, 1, Wide(port.number), 1}) +
                                          RoceRecord(fleet, slot)));
      }
    }
  }
  // Every switch's filters drop a stray broadcast now and then.
  if (second % 97 == 0)
    take(random.Below(fleet.switches()), DropSample(HeaderRecord(UdpFrame(0x0a0100fa, 0x0a01ffff, 137, {}))));
  // A job's connections give up after half a minute, and a service's keep trying.
  if (const Fault* const filter = incident.FaultWith(&FaultEffects::leaf_drops_packets, second);
      filter != nullptr && (second < filter->onset + 30 || incident.scenario().serving))
    take(fleet.LeafOf(filter->slot.host), DropSample(RoceRecord(fleet, filter->slot)));
}

void WriteSflow(const SimIncident& incident, const AppendToFile& append) {
  const std::string path = "sflow.pcap";
  append(path, Words({0xa1b2c3d4, 0x00020004, 0, 0, 0xffff, 1}));
  Random random(incident.scenario().seed, 5);
  std::map<int, std::uint32_t> sequences;
  const std::optional<int> seconds_captured = incident.scenario().capture_seconds;
  const auto end = static_cast<int>(seconds_captured ? incident.stop() : incident.length());
  int second = std::max(0, end - seconds_captured.value_or(end));
  const auto capture = [&](int device, const std::string& sample) {
    const std::string frame =
        UdpFrame(AgentOf(device), 0x0a02ffff, 6343, SflowDatagram(device, ++sequences[device], {&sample, 1}));
    const auto seconds = static_cast<std::uint64_t>(incident.TrueTime(second).time_since_epoch() / 1s);
    append(path, Words({seconds, 0, frame.size(), frame.size()}) + frame);
  };
  SampleNames(incident, capture);
  for (; second < end; ++second) SampleTraffic(incident, second, random, capture);
}

}  // namespace walkdown::inline sim
