#pragma once

#include <string>

#include "net/http_server.h"
#include "report/json_values.h"

namespace walkdown::inline server {

// Gzipped, if it is long and the client takes that.
HttpReply Compressed(const HttpCall& call, HttpReply reply);
HttpReply PlainReply(std::string text);
// `name` is ours, or has been checked.
HttpReply Download(std::string_view name, std::string type, std::string body);
// For the web interface's documents, which are long and are polled: no indentation, and no caching.
HttpReply CompactJson(const HttpCall& call, const Json& document);

}  // namespace walkdown::inline server
