#include "cli/token.h"

#include <fmt/format.h>

#include <algorithm>
#include "base/disk.h"
#include "base/host_list.h"
#include "base/text.h"
#include "live/intake/series_meaning.h"
#include "net/guard.h"
#include "report/json_values.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

// Each host as it was spelled, with its token.
Result<std::vector<std::pair<std::string, std::string>>> TokensOf(const TokenArguments& arguments) {
  TRY_ASSIGN(const std::string text, ReadSmallFile(arguments.secret_file));
  const std::vector<std::string_view> secrets = Words(text);
  if (secrets.empty()) return Failure(ErrorKind::kUsage, "holds no secret", arguments.secret_file);
  TRY_ASSIGN(const std::vector<std::string> hosts, ExpandHostList(arguments.hosts));
  std::vector<std::pair<std::string, std::string>> tokens;
  for (const std::string& host : hosts) {
    const auto plain = [](char c) { return IsAlphanumeric(c) || std::string_view(".-_:").contains(c); };
    if (DeviceKey(host).empty() || !std::ranges::all_of(host, plain))
      return Failure(ErrorKind::kUsage, fmt::format(R"(expected a host's name, found "{}")", Excerpt(host)));
    tokens.emplace_back(host, HostToken(std::string(secrets.front()), DeviceKey(host)));
  }
  if (tokens.empty()) return Failure(ErrorKind::kUsage, "expected a host list such as node[01-04]");
  return tokens;
}

}  // namespace

ExitStatus RunToken(const TokenArguments& arguments, bool json, const Console& console) {
  const auto tokens = TokensOf(arguments);
  if (!tokens) return console.Fail(tokens.error());
  if (!arguments.out.empty()) {
    Result<void> written = MakeFolder(arguments.out);
    for (const auto& [host, token] : *tokens) {
      if (written) written = WriteDurably(arguments.out, host, token + "\n");
    }
    return written ? ExitStatus::kOk : console.Fail(written.error());
  }
  Json all = Json::object();
  std::string lines;
  for (const auto& [host, token] : *tokens) {
    if (json) all[host] = token;
    lines += tokens->size() == 1 ? token + "\n" : fmt::format("{} {}\n", host, token);
  }
  return console.Answer(json ? Dump({{"schema", "walkdown.tokens/1"}, {"tokens", all}}) : lines);
}

}  // namespace walkdown::inline cli
