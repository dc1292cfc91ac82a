// Working hosts have ports that are down because nobody uses them. Only a subnet manager gives out LIDs, so a
// port that is down and holds one has been in the fabric since the host started.
#include "formats/fabric/rdma_port_states.h"

#include <fmt/format.h>

#include <map>

namespace walkdown::inline formats {
namespace {

using RdmaState = ListedRdmaPort::State;

// Hosts have compute ports in fours, and cards with two ports often have one cable.
constexpr int kActivePortsForEachOddOne = 3;
// 4X SDR, the rate at which every InfiniBand link starts to train.
constexpr double kTrainingRate = 10;
// Up to EDR, no link is meant to have a single lane.
constexpr double kFastestLaneOfWideLinks = 25;

bool IsAssignedLid(std::optional<std::uint64_t> lid) { return lid > 0U && lid < 0xffffU; }

// An Ethernet port has LID 0.
bool IsInfinibandPort(const ListedRdmaPort& port) {
  return port.link_layer.empty() ? port.lid > 0U : port.link_layer != "Ethernet";
}

struct RdmaPortTally {
  int active = 0;
  int down = 0;
};

class RdmaPortJudge {
 public:
  RdmaPortJudge(const ListedRdmaPort& port, Sink& sink) : port_(port), sink_(sink) {}

  void JudgeDown(RdmaPortTally alike) {
    const bool disabled = port_.physical_state == "Disabled";
    const std::string states =
        port_.physical_state.empty() ? "Down" : fmt::format("Down, {}", port_.physical_state);
    if (IsAssignedLid(port_.lid) && IsAssignedLid(port_.manager_lid)) {
      // Somebody may have switched a Disabled port off.
      Tell("link.down"_cause, disabled ? Weight::kMinor : Weight::kProof,
           fmt::format("{}, LID {}, SM LID {}", states, port_.lid.value_or(0), port_.manager_lid.value_or(0)),
           port_.line, "was in the fabric and is down now");
      return;
    }
    const bool odd = IsInfinibandPort(port_) && alike.active >= kActivePortsForEachOddOne * alike.down;
    if (!disabled && !port_.physical_state.empty() && (odd || (port_.name.empty() && alike.active == 0)))
      Tell("link.down"_cause, Weight::kSymptom, states, port_.line, "is down and looking for its far end");
  }

  void JudgeRate() {
    if (!IsInfinibandPort(port_) || !port_.rate) return;
    const std::string words =
        fmt::format("{} Gb/s{}", *port_.rate, port_.lanes ? fmt::format(", {}X", *port_.lanes) : "");
    // Every ConnectX from the third on can do at least 40 Gb/s.
    const bool modern = port_.name.starts_with("mlx5") || port_.adapter_type.starts_with("MT4");
    if (port_.lanes == 1 && *port_.rate <= kFastestLaneOfWideLinks) {
      Tell("link.degraded"_cause, Weight::kProof, words, port_.rate_line, "is up on one lane of four");
    } else if (modern && *port_.rate <= kTrainingRate) {
      Tell("link.degraded"_cause, Weight::kMinor, words, port_.rate_line,
           "is up at the lowest speed, far below what its adapter supports");
    }
  }

 private:
  void Tell(CauseId cause, Weight weight, std::string_view words, std::uint32_t line, std::string predicate) {
    const bool named = !port_.name.empty();
    sink_.Condition(sink_.Ref(named ? PartRef{.kind = RefKind::kNic, .name = port_.name} : PartRef(), line),
                    cause, weight, words, line,
                    named ? std::move(predicate) : "has a port that " + predicate);
  }

  const ListedRdmaPort& port_;
  Sink& sink_;
};

}  // namespace

void AddRdmaPortStates(std::span<const ListedRdmaPort> ports, Sink& sink) {
  std::map<std::string_view, const ListedRdmaPort*> last_readings;
  for (const ListedRdmaPort& port : ports) {
    if (port.state != RdmaState::kUnknown) last_readings[port.name] = &port;
  }
  std::vector<const ListedRdmaPort*> current;
  std::map<std::string, RdmaPortTally> tallies;
  for (const ListedRdmaPort& port : ports) {
    if (!port.name.empty() && last_readings[port.name] != &port) continue;
    current.push_back(&port);
    RdmaPortTally& tally = tallies[port.adapter_type + port.link_layer];
    if (port.state == RdmaState::kActive) ++tally.active;
    if (port.state == RdmaState::kDown) ++tally.down;
  }
  for (const ListedRdmaPort* const port : current) {
    RdmaPortJudge judge(*port, sink);
    if (port->state == RdmaState::kDown) judge.JudgeDown(tallies[port->adapter_type + port->link_layer]);
    if (port->state == RdmaState::kActive) judge.JudgeRate();
    if (port->state == RdmaState::kInitializing && port->link_layer != "Ethernet") {
      sink.Condition(sink.Ref({}, port->line), "config.network"_cause, Weight::kMinor,
                     port->name.empty() ? "Initializing" : port->name + ": Initializing", port->line,
                     "has an InfiniBand port with a working cable and no subnet manager, such as opensm");
    }
  }
}

}  // namespace walkdown::inline formats
