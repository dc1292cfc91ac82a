#pragma once

#include "agent/agent.h"
#include "net/http_server.h"

namespace walkdown::inline agent {

// /metrics, /healthz and /route. The agent must outlive it.
HttpHandler AgentRoutes(Agent& agent);

}  // namespace walkdown::inline agent
