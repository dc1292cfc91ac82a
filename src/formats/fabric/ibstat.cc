// `ibstat`, `ibstatus` and `ibv_devinfo`. A port that is down shows a rate that means nothing.
//
//     CA 'mlx5_0'                   Infiniband device 'mlx5_0' port 1 status:   hca_id: mlx5_0
//         CA type: MT4123               base lid:   0x4b                            vendor_part_id: 4123
//         Port 1:                       state:      4: ACTIVE                       port:   1
//             State: Active             phys state: 5: LinkUp                           state: PORT_ACTIVE
//             (4) Rate: 200                 rate:       200 Gb/sec (4X HDR)                 port_lid: 75
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/fabric/infiniband_names.h"
#include "formats/fabric/pasted_line.h"
#include "formats/fabric/rdma_name.h"
#include "formats/fabric/rdma_port_states.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "model/observations/adapter_properties.h"

namespace walkdown::inline formats {
namespace {

enum class IbstatField : std::uint8_t {
  kState,
  kPhysicalState,
  kRate,
  kLanes,
  kLaneRate,
  kLid,
  kManagerLid,
  kLinkLayer,
  kAdapterType,
  kFirmware,
};

struct IbstatKey {
  std::string_view key;
  IbstatField field;
  bool telling = false;  // No other tool prints it.
};

constexpr auto kIbstatKeys = std::to_array<IbstatKey>({
    {"State", IbstatField::kState},
    {"state", IbstatField::kState},
    {"Physical state", IbstatField::kPhysicalState, true},
    {"phys state", IbstatField::kPhysicalState, true},
    {"phys_state", IbstatField::kPhysicalState, true},
    {"Rate", IbstatField::kRate},
    {"rate", IbstatField::kRate},
    {"active_width", IbstatField::kLanes, true},
    {"active_speed", IbstatField::kLaneRate, true},
    {"Base lid", IbstatField::kLid, true},
    {"base lid", IbstatField::kLid, true},
    {"port_lid", IbstatField::kLid, true},
    {"SM lid", IbstatField::kManagerLid, true},
    {"sm lid", IbstatField::kManagerLid, true},
    {"sm_lid", IbstatField::kManagerLid, true},
    {"Link layer", IbstatField::kLinkLayer},
    {"link_layer", IbstatField::kLinkLayer},
    {"CA type", IbstatField::kAdapterType, true},
    {"vendor_part_id", IbstatField::kAdapterType, true},
    {"Firmware version", IbstatField::kFirmware},
    {"fw_ver", IbstatField::kFirmware},
});

// "Active", "4: ACTIVE" or "PORT_ACTIVE (4)".
ListedRdmaPort::State ParseIbstatState(std::string_view value) {
  using enum ListedRdmaPort::State;
  const std::string state = Lower(value);
  if (state.contains("active")) return kActive;
  if (state.contains("down")) return kDown;
  return ContainsAny(state, {"init", "armed"}) ? kInitializing : kUnknown;
}

// "Polling", "2: Polling" or "POLLING (2)".
std::string ParseIbstatPhysicalState(std::string_view value) {
  const std::string_view state = Trim(Before(value.contains(':') ? After(value, ":") : value, "("));
  return Lower(state) == "disabled" ? "Disabled" : std::string(state);
}

std::optional<std::uint64_t> ParseIbstatLid(std::string_view value) {
  if (value.starts_with("0x")) return ParseHex(value.substr(2));
  const std::optional<int> lid = ParseInt(value);
  return lid && *lid >= 0 ? std::optional(static_cast<std::uint64_t>(*lid)) : std::nullopt;
}

class IbstatParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kDevice(
        R"(^(?:(?:CA:?|Infiniband device)\s+'([^']+)'(?:\s+port\s+(\d+))?|hca_id:\s+(\S+)))");
    static const Pattern kPort(R"(^(?:Port\s+(\d+):|port:\s+(\d+))$)");
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("ibpanic:"))
      return std::unexpected(Error{.line = line.number, .message = Excerpt(text, 120)});
    const bool may_be_device =
        text.starts_with("CA") || text.starts_with("Infini") || text.starts_with("hca_id");
    if (const auto device = may_be_device ? kDevice.Find(text) : std::nullopt) {
      EndPort();
      device_ = (*device)[1].empty() ? (*device)[3] : (*device)[1];
      adapter_type_.clear();
      BeginPort(RdmaPortName(device_, (*device)[2]), line.number);
      return recognised_ = true;
    }
    if (const auto port =
            text.starts_with("Port") || text.starts_with("port:") ? kPort.Find(text) : std::nullopt) {
      EndPort();
      if (device_.empty()) device_ = DeviceInCommand();
      BeginPort(RdmaPortName(device_, (*port)[1].empty() ? (*port)[2] : (*port)[1]), line.number);
      return recognised_;
    }
    const std::string_view name = Before(text.substr(0, 20), ":");
    const auto* const key = std::ranges::find(kIbstatKeys, name, &IbstatKey::key);
    if (key == kIbstatKeys.end()) return false;
    const std::string_view value = Trim(After(text, ":"));
    recognised_ = recognised_ || key->telling || value.starts_with("PORT_") || value.contains(" Gb/sec") ||
                  ContainsAny(sink().command(), {"ibstat", "ibv_devinfo"});
    // A field comes twice where grep has left out the next port's heading.
    if (!seen_.insert(key->field).second) {
      EndPort();
      BeginPort({}, line.number);
      seen_.insert(key->field);
    }
    Read(key->field, value, line.number);
    return recognised_;
  }

  void Finish() override {
    EndPort();
    AddRdmaPortStates(ports_, sink());
  }

 private:
  std::string DeviceInCommand() {
    static const Pattern kArgument(R"((?:ibstat|ibstatus|ibv_devinfo(?: -v)? -d)\s+([a-z]\w*\d)(?:$|\s))");
    const auto argument = kArgument.Find(sink().command());
    return argument ? std::string((*argument)[1]) : "";
  }

  void BeginPort(std::string name, std::uint32_t line) {
    port_ = {.name = std::move(name), .line = line};
    if (!port_.name.empty()) sink().Ref({.kind = RefKind::kNic, .name = port_.name}, line);
  }

  void Read(IbstatField field, std::string_view value, std::uint32_t line) {
    switch (field) {
      case IbstatField::kState:
        port_.state = ParseIbstatState(value);
        port_.line = line;
        taken_ = sink().now();
        break;
      case IbstatField::kPhysicalState: port_.physical_state = ParseIbstatPhysicalState(value); break;
      case IbstatField::kRate:
        port_.rate = ParseQuantity(value);
        if (After(value, "(").contains('X')) port_.lanes = ParseQuantity(After(value, "("));
        port_.rate_line = line;
        break;
      case IbstatField::kLanes: port_.lanes = ParseQuantity(value); break;
      case IbstatField::kLaneRate:
        if (const std::optional<double> rate = ParseQuantity(value); rate && port_.lanes)
          port_.rate = *port_.lanes * NominalLaneRate(*rate);
        port_.rate_line = line;
        break;
      case IbstatField::kLid: port_.lid = ParseIbstatLid(value); break;
      case IbstatField::kManagerLid: port_.manager_lid = ParseIbstatLid(value); break;
      case IbstatField::kLinkLayer: port_.link_layer = value == "IB" ? "InfiniBand" : value; break;
      case IbstatField::kAdapterType:
        adapter_type_ = ParseInt(value) ? fmt::format("MT{}", value) : std::string(value);
        break;
      case IbstatField::kFirmware:
        if (!port_.name.empty()) sink().Property(Nic(), kNicFirmwareProperty, value, line);
        break;
    }
  }

  RefIndex Nic() { return sink().Ref({.kind = RefKind::kNic, .name = port_.name}, port_.line); }

  void EndPort() {
    using enum ListedRdmaPort::State;
    const bool has_fields = !std::exchange(seen_, {}).empty();
    if (!recognised_ || !has_fields) return;
    if (port_.name.empty() && device_.empty() && ports_.empty()) port_.name = DeviceInCommand();
    // `ibstat | grep Rate` cannot tell a port's rate from the placeholder of one that is down.
    if (port_.state != kActive) port_.rate.reset();
    port_.adapter_type = adapter_type_;
    ports_.push_back(port_);
    if (port_.name.empty()) return;
    const RefIndex nic = Nic();
    sink().Property(nic, kAdapterTypeProperty, adapter_type_, port_.line);
    sink().Property(nic, kLinkLayerProperty, port_.link_layer, port_.line);
    if (port_.state != kUnknown)
      sink().Sample(nic, Signal::kLinkUp, port_.state == kActive ? 1 : 0, port_.line, {}, taken_);
    if (!port_.rate) return;
    sink().Property(nic, "link speed", fmt::format("{}G", *port_.rate), port_.rate_line);
    sink().Sample(nic, Signal::kLinkRate, *port_.rate, port_.rate_line, {}, taken_);
    if (port_.lanes) sink().Sample(nic, Signal::kLinkWidth, *port_.lanes, port_.rate_line, {}, taken_);
  }

  bool recognised_ = false;
  std::string device_;
  std::string adapter_type_;
  ListedRdmaPort port_;
  std::set<IbstatField> seen_;  // Of that port.
  Stamp taken_;
  std::vector<ListedRdmaPort> ports_;
};

}  // namespace

const TextFormat kIbstat{.name = "ibstat", .make = MakeParser<IbstatParser>};

}  // namespace walkdown::inline formats
