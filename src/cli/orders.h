// What the commands share that give orders to a server.
#pragma once

#include <map>

#include "cli/arguments.h"
#include "net/http_client.h"
#include "report/json_values.h"

namespace walkdown::inline cli {

// `verbs` has what must follow each, in words: nothing, or such as "a plan".
Result<void> CheckVerb(const std::map<std::string, std::string>& verbs, const std::string& verb,
                       const std::string& subject);
// Adds who gives it, and why, to the body.
Result<HttpRequest> OrderRequest(std::string path, const std::string& owner, const std::string& comment,
                                 Json body);
// An answer that is a JSON object.
Result<Json> AskForDocument(const ServerArguments& server, const HttpRequest& request);

}  // namespace walkdown::inline cli
