// GPU load, flows and drops on one time axis.
#include "live/fleet/fleet_views.h"
#include "model/catalogue/drop_reason.h"
#include "report/chart_json.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "server/routes/traffic_summary.h"

namespace walkdown::inline server {
namespace {

// More lines than this cannot be told apart.
constexpr std::size_t kMostConversations = 8;

Json ConversationJson(const Conversation& one) {
  return {{"source", EndJson(one.source, one.sender)},
          {"destination", EndJson(one.destination, one.receiver)},
          {"reason", TextOrNull(one.reason)},
          {"device", TextOrNull(one.device)},
          {"mean", Rounded(one.mean_rate)},
          {"rates", TraceValue(one.rates)}};
}

class TrafficWriter {
 public:
  TrafficWriter(const TrafficRoutes& routes, std::span<const TrafficSecond> seconds) : routes_(routes) {
    std::set<std::string> addresses;
    for (const TrafficSecond& second : seconds) {
      for (const TopFlow& flow : second.flows)
        addresses.insert({flow.packet.source_ip, flow.packet.destination_ip});
      for (const TopDrop& drop : second.drops)
        addresses.insert({drop.packet.source_ip, drop.packet.destination_ip});
    }
    owners_ = routes.attribution.OwnersOf(addresses, routes.now());
  }

  Json Second(const TrafficSecond& second) {
    const auto flow_json = [&](const TopFlow& flow) {
      Json json = PacketJson(flow.packet, flow.device);
      json.update({{"port", TextOrNull(flow.port)},
                   {"bytes_per_second", flow.bytes / Seconds(second.span.Length())},
                   {"vlan", flow.vlan == 0 ? Json() : Json(flow.vlan)},
                   {"vxlan", flow.vxlan == 0 ? Json() : Json(flow.vxlan)},
                   {"opcode", OrNull(flow.opcode)},
                   {"samples", flow.samples},
                   {"ecn_marked", flow.marked},
                   {"cnps", flow.cnps}});
      return json;
    };
    const auto drop_json = [&](const TopDrop& drop) {
      Json json = PacketJson(drop.packet, drop.device);
      json.update(
          {{"reason", DropReasonName(drop.reason)}, {"code", drop.reason}, {"packets", drop.packets}});
      return json;
    };
    return {{"time", Rfc3339(second.span.to)},
            {"flows", ArrayOf(second.flows, flow_json)},
            {"drops", ArrayOf(second.drops, drop_json)}};
  }

 private:
  Json End(const std::string& address) { return EndJson(address, owners_.at(address)); }

  Json PacketJson(const PacketKey& packet, const std::string& exporter) {
    const Json source = End(packet.source_ip);
    const Json destination = End(packet.destination_ip);
    return {{"source", source},
            {"destination", destination},
            {"destination_port", packet.destination_port == 0 ? Json() : Json(packet.destination_port)},
            {"queue_pair", OrNull(packet.queue_pair)},
            {"dscp", packet.dscp},
            {"device", KeyOfDevice(routes_.fleet, exporter)}};
  }

  const TrafficRoutes& routes_;
  std::map<std::string, AddressOwner> owners_;
};

}  // namespace

Result<HttpReply> TrafficRoutes::GetLive(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::int64_t count, NumberIn(call, "seconds", 120, 300));
  const std::vector<TrafficSecond> seconds = traffic.Recent(static_cast<std::size_t>(count));
  std::vector<Time> times;
  for (const TrafficSecond& second : seconds) times.push_back(second.span.to);
  const std::vector<FleetLoad> loads = LoadsAt(fleet, times);
  const TrafficSummary summary = Summarise(fleet, attribution, now(), seconds, kMostConversations);
  return CompactJson(
      call, {{"schema", "walkdown.live/1"},
             {"times", TimesValue(times)},
             {"utilisation", ArrayOf(loads, [](const FleetLoad& load) { return Rounded(load.utilisation); })},
             {"reporting", ArrayOf(loads, [](const FleetLoad& load) { return load.reporting; })},
             {"idle", ArrayOf(loads, [](const FleetLoad& load) { return load.idle; })},
             {"sampled", traffic.counters().datagrams > 0},
             {"flows", ArrayOf(summary.flows, ConversationJson)},
             {"drops", ArrayOf(summary.drops, ConversationJson)}});
}

Result<HttpReply> TrafficRoutes::GetFlows(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::int64_t seconds, NumberIn(call, "seconds", 10, 300));
  const std::vector<TrafficSecond> recent = traffic.Recent(static_cast<std::size_t>(seconds));
  TrafficWriter writer(*this, recent);
  const Json listed = ArrayOf(recent, [&](const TrafficSecond& second) { return writer.Second(second); });
  return HttpReply{.body = Dump({{"schema", "walkdown.flows/1"}, {"seconds", listed}})};
}

}  // namespace walkdown::inline server
