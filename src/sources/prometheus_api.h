#pragma once

#include <functional>
#include <string>

#include "net/http_client.h"

namespace walkdown::inline sources {

// The query API that Prometheus, VictoriaMetrics, Thanos and Mimir share.
struct PrometheusApi {
  std::string name;  // The server's address, for messages.
  HttpSend send;
  std::function<void(Duration)> wait;

  // The body of a good answer, after retrying 429, 5xx and broken transfers. The error's kind says what to
  // do: kTruncated if a smaller query may pass, kMalformed if only this query failed, kUnreadable if none
  // will pass.
  Result<std::string> Ask(const HttpRequest& request) const;
};

// A time as the API takes it.
std::string ApiTime(Time time);

}  // namespace walkdown::inline sources
