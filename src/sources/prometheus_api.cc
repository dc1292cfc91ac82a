#include "sources/prometheus_api.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/tree.h"

/// @limits Asking a Prometheus
/// - A query that gets 429, a 5xx or a broken transfer is tried five times. walkdown waits 0.25 to 2 s, or as
///   `Retry-After` says up to {kLongestWait}.

namespace walkdown::inline sources {
namespace {

constexpr int kTries = 5;
constexpr Duration kFirstWait = 250ms;
constexpr Duration kLongestWait = 30s;

std::string ServersWords(const HttpResponse& response) {
  const Result<Tree> json = ParseJson(response.body);
  const std::string words = json ? json->Root()["error"].Text() : std::string(Trim(response.body));
  if (words.empty() || words.starts_with('<')) return fmt::format("HTTP {}", response.status);
  // VictoriaMetrics repeats the query first, and gives its reason last.
  constexpr std::size_t kStartBytes = 200;
  constexpr std::size_t kEndBytes = 300;
  if (words.size() <= kStartBytes + kEndBytes)
    return fmt::format("HTTP {}: {}", response.status, Printable(words));
  return fmt::format("HTTP {}: {} {}", response.status, Excerpt(words, kStartBytes),
                     Printable(words.substr(words.size() - kEndBytes)));
}

// Each server has its own words for a query that is over its limits.
bool IsOverLimit(const std::string& words) {
  return ContainsAny(Lower(words), {"too many samples", "exceed", "too large", "max-fetched", "maxsamples",
                                    "timed out", "deadline"});
}

Error Refusal(const HttpResponse& response, const HttpRequest& request) {
  const std::string words = ServersWords(response);
  Error error{.kind = ErrorKind::kUnreadable};
  if (response.status == 401 || response.status == 403) {
    error.message =
        words.contains("no org id")
            ? fmt::format("the server wants a tenant ({}): give --tenant", words)
            : fmt::format("the server refused the token or password ({}): check --token-file, or --user",
                          words);
  } else if (response.status == 404 || response.status == 405 || response.status == 200) {
    error.message = fmt::format(
        "there is no Prometheus API at {} ({}). Mimir needs /prometheus after the address, and a "
        "VictoriaMetrics cluster /select/0/prometheus",
        request.path, response.status == 200 ? "the answer is not the JSON of a Prometheus API" : words);
  } else if (!response.location.empty()) {
    error.message =
        fmt::format("the server redirects to {}: give that address, or the credentials that it asks for",
                    Excerpt(Before(response.location, "?"), 200));
  } else {
    error = {
        .kind = response.status != 429 && IsOverLimit(words) ? ErrorKind::kTruncated : ErrorKind::kMalformed,
        .message = "the query failed: " + words};
  }
  return error;
}

}  // namespace

Result<std::string> PrometheusApi::Ask(const HttpRequest& request) const {
  Duration pause = kFirstWait;
  for (int tries = 1;; ++tries, pause *= 2) {
    Result<HttpResponse> response = send(request);
    if (response && response->status == 200 && Trim(response->body).starts_with('{'))
      return std::move(response->body);
    Error error = response ? Refusal(*response, request) : response.error();
    error.source = name;
    // Asking the same again would only run into the same limit.
    const bool passing =
        response ? error.kind == ErrorKind::kMalformed && (response->status == 429 || response->status >= 500)
                 : error.kind == ErrorKind::kTruncated && !IsOverLimit(error.message);
    if (!passing) return std::unexpected(error);
    if (tries == kTries)
      return Failure(ErrorKind::kMalformed, fmt::format("{}, in each of {} tries", error.message, kTries),
                     name);
    wait(std::min(response ? response->retry_after.value_or(pause) : pause, kLongestWait));
  }
}

std::string ApiTime(Time time) {
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(time).time_since_epoch().count());
}

}  // namespace walkdown::inline sources
