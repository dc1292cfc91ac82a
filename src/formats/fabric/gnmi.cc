// gNMI's SubscribeResponse in protobuf JSON, where a path is the prefix and then the update's own, and
// gnmic's events:
//
//     {"update":{"timestamp":"1704...","prefix":{"elem":[...]},"update":[{"path":{...},"val":{"uintVal":"0"}}]}}
//     {"timestamp":1615...,"tags":{"source":"leaf1:57400","interface_name":"Ethernet1"},"values":{...}}
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/fabric/optics.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

struct Leaf {
  std::string_view ending;
  Signal signal;
  double scale = 1;
};

// OpenConfig's leaves, then those of Cisco and Juniper. Each separator is written as '_'.
constexpr auto kLeaves = std::to_array<Leaf>({
    {"_in_fcs_errors", Signal::kFrameErrors},
    {"_in_crc_errors", Signal::kFrameErrors},
    {"_in_errors", Signal::kFrameErrors},
    {"_out_octets", Signal::kTxBytes},
    {"_out_discards", Signal::kTxDiscards},
    {"_carrier_transitions", Signal::kLinkDowns, 0.5},
    {"_dropped_pkts", Signal::kTxDiscards},
    {"_ecn_marked_pkts", Signal::kEcnMarks},
    {"_channel_state_input_power_instant", Signal::kRxPower},
    {"_channel_state_output_power_instant", Signal::kTxPower},
    {"_num_flaps", Signal::kLinkDowns},
    {"_tail_drop_packets", Signal::kTxDiscards},
    {"_lane_laser_receiver_power_dbm", Signal::kRxPower},
    {"_lane_laser_output_power_dbm", Signal::kTxPower},
    {"_laser_rx_power_low_warning_threshold_dbm", Signal::kRxPowerFloor},
    {"_laser_output_power_low_warning_threshold_dbm", Signal::kTxPowerFloor},
});

struct Place {
  std::string device;
  Stamp stamp;
  std::uint32_t line = 0;
  std::string path;
  std::string port;
  std::string keys;  // The queue or the lane.

  Place Below(std::string_view element) const {
    Place below = *this;
    std::string name(element.contains('/') ? element : element.substr(element.rfind(':') + 1));
    std::ranges::replace_if(name, [](char c) { return c == '-' || c == '/'; }, '_');
    below.path.append("_").append(name);
    return below;
  }

  Place Along(Value elements) const {
    Place place = *this;
    for (const Value element : elements["elem"].Items()) {
      place = place.Below(element["name"].Text());
      for (const auto& [key, value] : element["key"].Members()) {
        const bool names_port = place.port.empty() && (key == "name" || key == "interface-id");
        (names_port ? place.port : place.keys) += value.Text();
      }
    }
    return place;
  }
};

Stamp StampOf(Value nanoseconds) {
  const std::optional<std::int64_t> count = nanoseconds.Integer();
  return count ? Stamp{ClockBase::kHostUtc, Time(Duration(*count / 1000))} : Stamp{};
}

class GnmiParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

  void Finish() override {
    JsonDocumentParser::Finish();
    if (values_ > 0 && used_ == 0)
      sink().Report(0, fmt::format("none of its {} is a port's state, error counter or optical power",
                                   Count(values_, "value")));
  }

 protected:
  void Read(Value root) override {
    for (const Value message : root.Items()) {
      if (message["values"]) ReadEvent(message);
      const Value notification = message["update"];
      const Place prefix = Place{.device = notification["prefix"]["target"].Text(),
                                 .stamp = StampOf(notification["timestamp"]),
                                 .line = LineWith(notification["timestamp"].Text())}
                               .Along(notification["prefix"]);
      for (const Value update : notification["update"].Items())
        ReadTyped(prefix.Along(update["path"]), update["val"]);
    }
  }

 private:
  void ReadEvent(Value event) {
    const std::string source = event["tags"]["source"].Text();
    Place place{.device = std::ranges::count(source, ':') == 1 ? std::string(Before(source, ":")) : source,
                .stamp = StampOf(event["timestamp"]),
                .line = LineWith(event["timestamp"].Text())};
    for (const auto& [tag, value] : event["tags"].Members()) {
      if (tag == "interface_name" || tag == "interface_interface-id" || tag == "component_name")
        place.port = value.Text();
      if (tag == "queue_name" || tag == "channel_index") place.keys += value.Text();
    }
    ReadPlain(place, event["values"]);
  }

  void ReadTyped(const Place& place, Value typed) {
    for (const auto& [type, value] : typed.Members()) {
      if (type == "decimalVal") {
        Add(place,
            value["digits"].Number().value_or(0) / std::pow(10.0, value["precision"].Number().value_or(0)));
      } else if (type != "jsonIetfVal" && type != "jsonVal") {
        ReadPlain(place, value);
      } else if (std::string json; !absl::Base64Unescape(value.Text(), &json)) {
        sink().Report(place.line, "a JSON value is not in base64");
      } else if (const Result<Tree> tree = ParseJson(json)) {
        ReadPlain(place, tree->Root());
      } else {
        sink().Report(place.line, tree.error().message);
      }
    }
  }

  void ReadPlain(Place place, Value value) {
    if (value.Is(TreeNode::Type::kList)) {
      for (const Value item : value.Items()) ReadPlain(place, item);
    } else if (value.Is(TreeNode::Type::kMap)) {
      (place.port.empty() ? place.port : place.keys) += value["name"].Text() + value["index"].Text();
      for (const auto& [name, member] : value.Members()) ReadPlain(place.Below(name), member);
    } else {
      Add(place, place.path.ends_with("_oper_status") ? std::optional<double>(Lower(value.Text()) == "up")
                                                      : value.Number());
    }
  }

  void Add(const Place& place, std::optional<double> number) {
    constexpr Leaf kState{"_interface_state_oper_status", Signal::kLinkUp};
    ++values_;
    const auto* leaf =
        std::ranges::find_if(kLeaves, [&](const Leaf& known) { return place.path.ends_with(known.ending); });
    if (leaf == kLeaves.end()) leaf = place.path.ends_with(kState.ending) ? &kState : nullptr;
    if (leaf == nullptr || !number || !std::isfinite(*number) || place.port.empty() ||
        place.path.contains("subinterface"))
      return;
    ++used_;
    const RefIndex port =
        sink().Ref({.kind = RefKind::kPort, .device = place.device, .netdev = place.port}, place.line);
    if (Describe(leaf->signal).unit != "dBm" || *number > kDarkDbm)
      sink().Sample(port, leaf->signal, *number * leaf->scale, place.line,
                    fmt::format("{},{}", leaf->ending, place.keys), place.stamp);
  }

  std::size_t values_ = 0;
  std::size_t used_ = 0;
};

bool ClaimsGnmi(std::string_view head) {
  static const Pattern kStart(
      R"re(^\s*\[?\s*\{(?:\s*"update"\s*:\s*\{\s*"(?:timestamp|prefix|update)"|[^{}]*"timestamp"\s*:\s*\d{19}\s*,\s*"tags"))re");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kGnmi{"gnmi", ClaimsGnmi, MakeParser<GnmiParser>};

}  // namespace walkdown::inline formats
