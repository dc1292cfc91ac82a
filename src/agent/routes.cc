#include "agent/routes.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "collect/fabric/ecmp.h"
#include "model/observations/placement.h"
#include "net/guard.h"
#include "wire/compression.h"

/// @formats The agent's routes
/// - `/metrics` has the newest sample of each series. It answers 503 if sampling is stuck, as does
///   `/healthz`.
/// - `/healthz` is `walkdown.agent-health/1`: each collector's state and the reason for it, and any problem
///   of delivery.
/// - `/route?src=IP&dst=IP` is `walkdown.route/1`: the interface, gateway and neighbour that the kernel picks
///   for a flow. It also takes `iif`, `proto`, `sport` and `dport`.

namespace walkdown::inline agent {
namespace {

using Json = nlohmann::ordered_json;

HttpReply JsonReply(int status, const Json& body) {
  return {.status = status, .body = body.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
}

HttpReply Refusal(int status, const std::string& why) {
  HttpReply reply = JsonReply(status, {{"error", why}});
  if (status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

bool MayRead(const AgentConfig& config, const HttpCall& call) {
  return config.tokens.empty() || IsAmong(TokenOf(call), config.tokens);
}

HttpReply Metrics(Agent& agent, const HttpCall& call) {
  if (!agent.health().sampling) return Refusal(503, "sampling is stuck, so the agent serves no readings");
  HttpReply reply{.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = agent.Page()};
  if (call.Header("accept-encoding").contains("gzip")) {
    reply.body = Gzip(reply.body);
    reply.headers.emplace_back("Content-Encoding", "gzip");
  }
  return reply;
}

HttpReply Healthz(const Agent& agent, const HttpCall& call) {
  const Agent::Health health = agent.health();
  Json body{{"schema", "walkdown.agent-health/1"}, {"status", health.sampling ? "ok" : "stuck"}};
  if (MayRead(agent.machine().config, call)) {
    body["hostname"] = agent.machine().config.hostname;
    body["collectors"] = Json::object();
    for (const auto& [name, state, detail] : health.collectors)
      body["collectors"][std::string(name)] = {{"state", ToString(state)}, {"detail", detail}};
    body["delivery_problems"] = health.troubles;
  }
  return JsonReply(health.sampling ? 200 : 503, body);
}

HttpReply Route(const Agent& agent, const HttpCall& call) {
  const Result<FlowQuestion> flow = ParseFlowQuestion({call.query.begin(), call.query.end()});
  if (!flow) return Refusal(400, ToString(flow.error()));
  const Result<NextHop> hop = NextHopOf(agent.machine(), *flow);
  if (!hop) return Refusal(hop.error().kind == ErrorKind::kUsage ? 400 : 404, ToString(hop.error()));
  const SharedEnricher enricher = agent.enricher();
  Json body{{"schema", "walkdown.route/1"},
            {"netdev", hop->netdev},
            {"via", nullptr},
            {"peer", nullptr},
            {"peer_port", nullptr}};
  if (!hop->gateway.empty()) body["via"] = hop->gateway;
  if (const LocalCable* const cable = CableAt(enricher->node(), hop->netdev)) {
    body["peer"] = cable->device;
    body["peer_port"] = cable->port;
  }
  return JsonReply(200, body);
}

std::optional<HttpReply> Refuse(const AgentConfig& config, const HttpCall& call) {
  if (const std::optional<Denial> denial = DenyForeign(call, config.listen, config.external_url))
    return Refusal(denial->status, denial->why);
  if (call.path != "/metrics" && call.path != "/healthz" && call.path != "/route")
    return Refusal(404, "the agent serves /metrics, /healthz and /route");
  if (call.method != "GET" && call.method != "HEAD") return Refusal(405, "expected GET");
  if (call.path != "/healthz" && !MayRead(config, call))
    return Refusal(401, "expected a token from read_token_file");
  return std::nullopt;
}

}  // namespace

HttpHandler AgentRoutes(Agent& agent) {
  return {.admit = [&agent](const HttpCall& call) { return Admission{Refuse(agent.machine().config, call)}; },
          .answer =
              [&agent](const HttpCall& call) {
                if (call.path == "/metrics") return Metrics(agent, call);
                return call.path == "/route" ? Route(agent, call) : Healthz(agent, call);
              },
          .refuse = [](const HttpCall&, int status, const std::string& why) { return Refusal(status, why); }};
}

}  // namespace walkdown::inline agent
