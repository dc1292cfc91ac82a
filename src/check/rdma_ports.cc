// Each port in /sys/class/infiniband, judged as if ibstat had listed it. A state reads "4: ACTIVE".
#include <fmt/format.h>

#include "base/host_fs.h"
#include "base/text.h"
#include "check/host_state.h"
#include "formats/fabric/rdma_name.h"
#include "formats/fabric/rdma_port_states.h"
#include "model/observations/adapter_properties.h"

namespace walkdown::inline check {
namespace {

ListedRdmaPort::State PortStateNamed(std::string_view state) {
  using enum ListedRdmaPort::State;
  if (state.ends_with("ACTIVE")) return kActive;
  if (state.ends_with("DOWN")) return kDown;
  return state.ends_with("INIT") ? kInitializing : kUnknown;
}

}  // namespace

std::vector<RdmaPort> CheckRdmaPorts(const CheckOptions& options, Results& results) {
  HostFs fs(options.root);
  Sink& sink = results.sink();
  std::vector<ListedRdmaPort> listed;
  std::vector<RdmaPort> active;
  std::size_t infiniband = 0;
  for (const RdmaPort& found : ListRdmaPorts(options.root)) {
    const auto text = [&](const char* file) {
      return fs.Text(fmt::format("sys/class/infiniband/{}/ports/{}/{}", found.device, found.port, file));
    };
    const auto number = [&](const char* file) { return ParseHex(WithoutPrefix(text(file), "0x")); };
    const ListedRdmaPort& port = listed.emplace_back(
        ListedRdmaPort{.name = RdmaPortName(found.device, found.port),
                       .adapter_type = fs.Text("sys/class/infiniband/" + found.device + "/hca_type"),
                       .link_layer = text("link_layer"),
                       .state = PortStateNamed(text("state")),
                       .physical_state = std::string(After(text("phys_state"), ": ")),
                       .lid = number("lid"),
                       .manager_lid = number("sm_lid"),
                       .rate = ParseQuantity(found.rate),
                       .lanes = ParseDouble(Before(After(found.rate, "("), "X"))});
    const RefIndex nic = sink.Ref({.kind = RefKind::kNic, .name = port.name}, 0);
    sink.Property(nic, kAdapterTypeProperty, port.adapter_type, 0);
    sink.Property(nic, kLinkLayerProperty, port.link_layer, 0);
    if (port.link_layer == "InfiniBand") ++infiniband;
    if (port.state == ListedRdmaPort::State::kActive) active.push_back(found);
  }
  AddRdmaPortStates(listed, sink);
  if (infiniband > 0 && active.empty())
    sink.Condition(results.host(), "link.down"_cause, Weight::kSymptom,
                   fmt::format("0 of {} active", listed.size()), 0, "has no active InfiniBand port");
  results.Note(NodeTest::kRdmaPorts, listed.empty() ? TestStatus::kNothingToTest : TestStatus::kRan,
               listed.empty() ? "there is no RDMA device"
                              : fmt::format("{} of {} active", active.size(), listed.size()));
  return active;
}

}  // namespace walkdown::inline check
