#include "cli/orders.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.h"
#include "cli/read_server.h"

namespace walkdown::inline cli {

Result<void> CheckVerb(const std::map<std::string, std::string>& verbs, const std::string& verb,
                       const std::string& subject) {
  const auto found = verbs.find(verb);
  if (found == verbs.end()) {
    std::vector<std::string> names;
    for (const auto& [name, follows] : verbs) names.push_back(name);
    const std::optional<std::string> meant = ClosestMatch(verb, names);
    return Failure(ErrorKind::kUsage, fmt::format(R"(unknown verb "{}"; {})", Excerpt(verb),
                                                  meant ? "did you mean " + *meant + "?" : "see --help"));
  }
  if (subject.empty() == found->second.empty()) return {};
  return Failure(ErrorKind::kUsage, fmt::format("{} takes {}; see --help", verb,
                                                found->second.empty() ? "no argument" : found->second));
}

Result<HttpRequest> OrderRequest(std::string path, const std::string& owner, const std::string& comment,
                                 Json body) {
  const char* const user = std::getenv("USER");
  const std::string name = owner.empty() && user != nullptr ? user : owner;
  if (name.empty())
    return Failure(ErrorKind::kUsage, "give your name, which is recorded with the order", "--owner");
  body["owner"] = name;
  body["comment"] = comment;
  return HttpRequest{.path = std::move(path),
                     .post = true,
                     .body = Dump(body),
                     .headers = {"Content-Type: application/json"}};
}

Result<Json> AskForDocument(const ServerArguments& server, const HttpRequest& request) {
  TRY_ASSIGN(const std::string answer, AskServer(server, request));
  Json document = Json::parse(answer, nullptr, false);
  if (document.is_object() && (request.post || document["schema"].is_string())) return document;
  return Failure(ErrorKind::kUnreadable, "the answer is not from a walkdown server",
                 WithoutCredentials(server.walkdown));
}

}  // namespace walkdown::inline cli
