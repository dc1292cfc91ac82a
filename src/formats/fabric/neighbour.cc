#include "formats/fabric/neighbour.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

void AddNeighbour(const Neighbour& neighbour, Sink& sink) {
  // An id that is a number or a MAC address leaves the port's name to the description.
  static const Pattern kNoName(R"(^(?:\d*|[[:xdigit:]]{1,4}(?:[:.][[:xdigit:]]{1,4}){2,5})$)");
  const bool described = kNoName.Find(neighbour.port_id) && !neighbour.port_description.empty();
  const PartRef far{.kind = RefKind::kInterface,
                    .device = neighbour.system_name.empty() ? neighbour.chassis_id : neighbour.system_name,
                    .netdev = described ? neighbour.port_description : neighbour.port_id};
  if (neighbour.local_port.empty() || far.device.empty() || far.netdev.empty()) {
    sink.Report(neighbour.line,
                fmt::format("the neighbour on {} has no chassis or no port", Excerpt(neighbour.local_port)));
    return;
  }
  const RefIndex near =
      sink.Ref({.kind = RefKind::kInterface, .netdev = neighbour.local_port}, neighbour.line);
  sink.Add<Cable>({{.far_end = sink.Ref(far, neighbour.line)}, near, sink.now(), neighbour.line});
}

std::string FullPortName(std::string_view name) {
  if (name.size() > 2 && IsDigit(name[2])) {
    if (name.starts_with("Et")) return fmt::format("Ethernet{}", name.substr(2));
    if (name.starts_with("Ma")) return fmt::format("Management{}", name.substr(2));
  }
  return std::string(name);
}

}  // namespace walkdown::inline formats
