#include "server/routes/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "report/web_assets.h"
#include "sources/moment.h"

namespace walkdown::inline server {
namespace {

// By method, in lower case, and route.
using ParameterTable = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

ParameterTable DescribedParameters() {
  ParameterTable table;
  const nlohmann::json description = nlohmann::json::parse(OpenApiDescription());
  for (const auto& [path, methods] : description.at("paths").items()) {
    for (const auto& [method, operation] : methods.items()) {
      std::set<std::string>& names = table[{method, std::string(Before(path, "{"))}];
      for (const nlohmann::json& parameter : operation.at("parameters")) {
        if (parameter.at("in") == "query") names.insert(parameter.at("name").get<std::string>());
      }
    }
  }
  return table;
}

}  // namespace

Result<void> CheckParameters(std::string_view method, std::string_view route, const HttpCall& call) {
  if (call.query.empty()) return {};
  static const ParameterTable kDescribed = DescribedParameters();
  const auto described = kDescribed.find({Lower(method), std::string(route)});
  // A page reads its own.
  if (described == kDescribed.end()) return {};
  for (const auto& [name, value] : call.query) {
    const std::set<std::string>& known = described->second;
    if (known.contains(name)) continue;
    return Failure(ErrorKind::kUsage,
                   known.empty() ? "this route takes no parameter"
                                 : fmt::format("this route takes only {}", fmt::join(known, ", ")),
                   Excerpt(name));
  }
  return {};
}

Result<std::int64_t> NumberIn(const HttpCall& call, const std::string& name, std::int64_t fallback,
                              std::int64_t most) {
  const std::string text = call.Query(name);
  const std::int64_t number = text.empty() ? fallback : ParseInt64(text).value_or(0);
  if (number >= 1 && number <= most) return number;
  return Failure(ErrorKind::kUsage,
                 fmt::format(R"(expected a number from 1 to {}, found "{}")", most, Excerpt(text)), name);
}

Result<std::string> OneOf(const HttpCall& call, const std::string& name,
                          const std::vector<std::string>& words) {
  const std::string word = call.query.contains(name) ? call.Query(name) : words.front();
  if (std::ranges::count(words, word) == 0)
    return Failure(ErrorKind::kUsage,
                   fmt::format(R"(expected {}, found "{}")", Join(words, " or "), Excerpt(word)), name);
  return word == "all" ? "" : word;
}

Result<std::int64_t> IncidentIdIn(std::string_view text) {
  if (const std::optional<std::int64_t> id = ParseInt64(text)) return *id;
  return Failure(ErrorKind::kNotFound, "there is no incident " + Excerpt(text));
}

Result<Interval> WindowIn(const HttpCall& call, Time now) {
  Interval window;
  for (const auto& [name, end] : {std::pair("from", &window.from), std::pair("to", &window.to)}) {
    if (call.Query(name).empty()) continue;
    TRY_ASSIGN(const Time moment, ParseMoment(name, call.Query(name), now, {}));
    *end = moment;
  }
  if (window.from >= window.to) return Failure(ErrorKind::kUsage, "it must be earlier than `to`", "from");
  return window;
}

Result<Inquiry> InquiryIn(const HttpCall& call, Time now) {
  constexpr std::int64_t kLargest = std::numeric_limits<int>::max();
  Inquiry inquiry{.job = WithoutPrefix(call.Query("job"), "job/"),
                  .host = WithoutPrefix(call.Query("host"), "host/"),
                  .gpu = WithoutPrefix(call.Query("gpu"), "gpu/"),
                  .port = call.Query("port"),
                  .upload = call.Query("upload")};
  TRY_ASSIGN(inquiry.window, WindowIn(call, now));
  if (!call.Query("incident").empty()) {
    TRY_ASSIGN(inquiry.incident, IncidentIdIn(call.Query("incident")));
  }
  if (!call.Query("verdict").empty()) {
    if (!inquiry.incident) return Failure(ErrorKind::kUsage, "give its incident too", "verdict");
    TRY_ASSIGN(inquiry.verdict, NumberIn(call, "verdict", 1, kLargest));
  }
  if (const std::string attempt = call.Query("attempt"); !attempt.empty()) {
    inquiry.attempt = ParseInt(attempt);
    if (!inquiry.attempt) return Failure(ErrorKind::kUsage, "expected a number", "attempt");
  }
  return inquiry;
}

}  // namespace walkdown::inline server
