#pragma once

#include "cli/arguments.h"
#include "model/evidence/evidence.h"
#include "net/http_client.h"
#include "sources/bundle.h"
#include "sources/prometheus_api.h"
#include "sources/read_callbacks.h"

namespace walkdown::inline cli {

// Fetches the metrics for the question. What the files already say, if there are any, narrows the hosts and
// the time. Sets `question.asked`. `whole_fleet` ignores the job.
Result<void> ReadServer(const ServerArguments& arguments, const Evidence& from_files, bool whole_fleet,
                        Question& question, const ReadCallbacks& callbacks);

Result<PrometheusApi> ConnectToPrometheus(const ServerArguments& arguments);
// With the credentials, headers and timeout of the flags.
Result<HttpSend> ClientFor(const ServerArguments& arguments, const std::string& url,
                           const char* token_variable);
// The body of a `walkdown serve`'s answer, unless it refuses.
Result<std::string> AskServer(const ServerArguments& server, const HttpRequest& request);

}  // namespace walkdown::inline cli
