// `lldpctl -f json`, whose levels are absent, an object or an array by how many they hold, and `-f json0`:
//
//     {"lldp": {"interface": [{"rdma0": {"chassis": {"leaf12": {...}}, "port": {"id": {"type": "ifname", ...
//     {"lldp": [{"interface": [{"name": "rdma0", "chassis": [{"name": [{"value": "leaf12"}], ...
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/neighbour.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

std::string Scalar(Value value) {
  value = value.First();
  return value.Is(TreeNode::Type::kMap) ? value["value"].Text() : value.Text();
}

std::string ChassisName(Value chassis) {
  if (const Value name = chassis["name"]) return Scalar(name);
  if (const Value id = chassis["id"]) return Scalar(id);
  const auto members = chassis.Members();
  return members.empty() ? "" : members.front().first;
}

// An id of type ifname is the name, and the description free text. Otherwise the id may be a number or a
// MAC address, with the name in the description.
std::string PortName(Value port) {
  const std::string type = port["id"].First()["type"].Text();
  std::string id = Scalar(port["id"]);
  const std::string description = Scalar(port["descr"]);
  const bool id_is_name = type == "ifname" || (type != "mac" && !ParseInt64(id));
  return id_is_name || description.empty() ? id : description;
}

// "0 day, 06:12:40". Two neighbours on one port are the old and the new one after a re-cabling.
std::int64_t AgeSeconds(Value neighbour) {
  static const Pattern kAge(R"((\d{1,6}) days?, (\d\d):(\d\d):(\d\d))");
  const std::string age = Scalar(neighbour["age"]);
  const auto match = kAge.Find(age);
  if (!match) return 0;
  const auto field = [&](std::size_t i) { return ParseInt64((*match)[i]).value_or(0); };
  return ((field(1) * 24 + field(2)) * 60 + field(3)) * 60 + field(4);
}

class LldpJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    // Lines are looked up in the document's order. In the order of names, a large switch's would take a
    // pass over the whole text for every few ports.
    std::map<std::string, std::pair<Value, std::uint32_t>> newest;
    for (const Value entry : root["lldp"].First()["interface"].Items()) {
      const bool json0 = entry["name"].Is(TreeNode::Type::kText);
      for (const auto& [name, neighbour] :
           json0 ? std::vector{std::pair(entry["name"].Text(), entry)} : entry.Members()) {
        auto& [known, line] = newest[name];
        if (line == 0) line = LineWith(fmt::format("\"{}\"", name));
        if (!known || AgeSeconds(neighbour) < AgeSeconds(known)) known = neighbour;
      }
    }
    for (const auto& [name, found] : newest) {
      const auto& [neighbour, line] = found;
      AddNeighbour({.local_port = name,
                    .system_name = ChassisName(neighbour["chassis"].First()),
                    .port_id = PortName(neighbour["port"].First()),
                    .line = line},
                   sink());
    }
  }
};

bool ClaimsLldpJson(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*"lldp"\s*:)");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kLldpJson{"lldp-json", ClaimsLldpJson, MakeParser<LldpJsonParser>};

}  // namespace walkdown::inline formats
