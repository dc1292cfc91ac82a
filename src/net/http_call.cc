#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "net/http_server.h"

namespace walkdown::inline net {
namespace {

std::string Unescaped(std::string_view text, bool plus_is_space) {
  std::string escaped(text);
  if (plus_is_space) std::ranges::replace(escaped, '+', ' ');
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, escaped.c_str(), static_cast<int>(escaped.size()), &size), curl_free);
  return plain ? std::string(plain.get(), static_cast<std::size_t>(size)) : std::string();
}

std::string Lookup(const std::map<std::string, std::string, std::less<>>& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string() : found->second;
}

}  // namespace

std::string HttpCall::Query(std::string_view name) const { return Lookup(query, name); }

std::string HttpCall::Header(std::string_view name) const { return Lookup(headers, name); }

HttpCall CallTo(std::string method, std::string_view target, std::string body) {
  HttpCall call{
      .method = std::move(method), .path = Unescaped(Before(target, "?"), false), .body = std::move(body)};
  for (const std::string_view pair : Split(After(target, "?"), '&')) {
    if (!pair.empty()) call.query[Unescaped(Before(pair, "="), true)] = Unescaped(After(pair, "="), true);
  }
  return call;
}

}  // namespace walkdown::inline net
