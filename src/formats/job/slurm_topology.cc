// Slurm's topology.conf and `scontrol show topology`. It is a scheduling tree, and knows no ports.
//
//     SwitchName=leaf1 Nodes=node[01-08]
//     SwitchName=spine1 Switches=leaf[1-2]
//     BlockName=rack11 Nodes=node[01-18]
#include <map>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class SlurmTopologyParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = Trim(Before(line.text, "#"));
    if (const std::string start = Lower(text.substr(0, 11));
        start != "switchname=" && !start.starts_with("blockname="))
      return false;
    std::map<std::string, std::string> fields;
    for (const std::string_view word : Words(text))
      std::erase(fields[Lower(Before(word, "="))] = After(word, "="), '"');
    if (fields["switchname"].empty() && fields["blockname"].empty())
      return line.Malformed(text, "the name of a switch or a block");
    // scontrol repeats the nodes on every level above their own switch.
    const bool upper = !fields["switches"].empty();
    const Result<std::vector<std::string>> members = ExpandHostList(fields[upper ? "switches" : "nodes"]);
    if (!members) return std::unexpected(Error{.line = line.number, .message = members.error().message});
    for (const std::string& name : *members) {
      const RefIndex member =
          sink().Ref({.kind = upper ? RefKind::kSwitch : RefKind::kHost, .device = name}, line.number);
      if (fields["switchname"].empty()) {
        sink().Add<Attribute>({{Trait::kNvlinkDomain, fields["blockname"]}, member, {}, line.number});
      } else {
        const RefIndex above =
            sink().Ref({.kind = RefKind::kSwitch, .device = fields["switchname"]}, line.number);
        sink().Add<Uplink>({{above}, member, {}, line.number});
      }
    }
    return true;
  }
};

}  // namespace

const TextFormat kSlurmTopology{.name = "slurm-topology", .make = MakeParser<SlurmTopologyParser>};

}  // namespace walkdown::inline formats
