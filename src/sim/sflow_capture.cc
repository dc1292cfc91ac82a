// What a collector would capture: each switch's names, sampled RoCEv2 packets, and dropped-packet
// notifications.
#include <set>

#include "sim/random.h"
#include "sim/writers.h"

namespace walkdown {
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

std::string RoceRecord(const Fleet& fleet, Slot from) {
  const std::string write_middle = Words({0x0700ffff, 0x100 + Wide(from.gpu), 0});
  return HeaderRecord(
      UdpFrame(Fleet::NicAddress(from), Fleet::NicAddress(fleet.Next(from)), 4791, write_middle));
}

std::string DropSample(const std::string& record) {
  return Tagged(5, Words({1, 0, 1, 0, 1, 0, kAclReason, 1}) + record);
}

class Capture {
 public:
  explicit Capture(const AppendToFile& append) : append_(append) {
    append_(path_, Words({0xa1b2c3d4, 0x00020004, 0, 0, 0xffff, 1}));
  }

  void Send(int device, SimSeconds time, const std::string& sample) {
    const std::uint32_t agent = 0x0a020001 + static_cast<std::uint32_t>(device);
    const std::string frame =
        UdpFrame(agent, 0x0a02ffff, 6343, Words({5, 1, agent, 0, ++sequence_, 0, 1}) + sample);
    const auto seconds = static_cast<std::uint64_t>(Incident::TrueTime(time).time_since_epoch() / 1s);
    append_(path_, Words({seconds, 0, frame.size(), frame.size()}) + frame);
  }

 private:
  const AppendToFile& append_;
  std::string path_ = "sflow.pcap";
  std::uint64_t sequence_ = 0;
};

void SendNames(const Incident& incident, Capture& capture) {
  const Fleet& fleet = incident.fleet();
  for (int device = 0; device < fleet.switches(); ++device) {
    capture.Send(
        device, 0,
        Tagged(2, Words({1, 0x02000001, 1}) + Tagged(2000, Opaque(fleet.Switch(device)) +
                                                               Words({0, 0, 0, 0, 3, 2}) + Opaque("6.1.0"))));
  }
  std::set<SwitchPort> ports;
  for (const Slot slot : fleet.JobSlots()) {
    for (const SwitchPort port : incident.Route(slot, 0)) ports.insert(port);
  }
  for (const SwitchPort port : ports)
    capture.Send(port.device, 0,
                 Tagged(2, Words({1, Wide(port.number), 1}) + Tagged(1005, Opaque(Fleet::PortName(port)))));
}

}  // namespace

void WriteSflow(const Incident& incident, const AppendToFile& append) {
  const Fleet& fleet = incident.fleet();
  Random random(incident.scenario().seed, 5);
  Capture capture(append);
  SendNames(incident, capture);
  const std::vector<Slot> senders =
      incident.Find(Cause::kConfigTransport) == nullptr ? fleet.JobSlots() : std::vector<Slot>();
  for (int second = 0; second < incident.length(); ++second) {
    const double chance = incident.Pace(second) * kRingBytesPerSecond / kFrameBytes / kSamplingRate;
    for (const Slot slot : senders) {
      for (const SwitchPort port : incident.Route(slot, second)) {
        if (random.Between(0, 1) >= chance) continue;
        capture.Send(
            port.device, second,
            Tagged(1, Words({1, 1, kSamplingRate, 0, 0, 1, Wide(port.number), 1}) + RoceRecord(fleet, slot)));
      }
    }
    // Every switch's filters drop a stray broadcast now and then.
    if (second % 97 == 0)
      capture.Send(random.Below(fleet.switches()), second,
                   DropSample(HeaderRecord(UdpFrame(0x0a0100fa, 0x0a01ffff, 137, {}))));
    if (const Fault* const filter = incident.Active(Cause::kFabricAcl, second);
        filter != nullptr && second < filter->onset + 30) {
      capture.Send(fleet.LeafOf(filter->slot.host), second, DropSample(RoceRecord(fleet, filter->slot)));
    }
  }
}

}  // namespace walkdown
