#include "base/text.h"
#include "net/http_server.h"

namespace walkdown {
namespace {

std::string Unescaped(std::string_view text, bool plus_is_space) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::optional<std::uint64_t> code =
        text[i] == '%' && i + 2 < text.size() ? ParseHex(text.substr(i + 1, 2)) : std::nullopt;
    if (code) {
      plain.push_back(static_cast<char>(*code));
      i += 2;
    } else {
      plain.push_back(text[i] == '+' && plus_is_space ? ' ' : text[i]);
    }
  }
  return plain;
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

}  // namespace walkdown
