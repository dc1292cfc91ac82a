#pragma once

#include <string_view>

#include "live/schedule/inquiry.h"
#include "net/http_server.h"

namespace walkdown::inline server {

// Refuses a query parameter that the OpenAPI description does not give the route, since ignoring it would
// answer another question. `route` is a path up to its first variable part.
Result<void> CheckParameters(std::string_view method, std::string_view route, const HttpCall& call);

// The first word when the request gives none, and an empty one for "all".
Result<std::string> OneOf(const HttpCall& call, const std::string& name,
                          const std::vector<std::string>& words);
// Where a request's whole number is absent, `fallback`.
Result<std::int64_t> NumberIn(const HttpCall& call, const std::string& name, std::int64_t fallback,
                              std::int64_t most);
Result<std::int64_t> IncidentIdIn(std::string_view text);
// Each end is open unless `from` or `to` gives it.
Result<Interval> WindowIn(const HttpCall& call, Time now);
Result<Inquiry> InquiryIn(const HttpCall& call, Time now);

}  // namespace walkdown::inline server
