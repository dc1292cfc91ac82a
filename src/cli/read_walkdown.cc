#include "cli/read_walkdown.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/read_server.h"
#include "formats/redact.h"
#include "formats/stream/stream.h"
#include "formats/tree.h"

namespace walkdown::inline cli {
namespace {

Result<HttpRequest> RequestFor(const ServerArguments& arguments, bool whole_fleet, Question& question) {
  HttpRequest request{.path = "/api/v1/observations"};
  if (!arguments.upload.empty()) request.form.emplace_back("upload", arguments.upload);
  if (!question.job.empty()) request.form.emplace_back("job", FileName(question.job));
  if (const std::string_view kind = Before(question.focus, "/"); !question.focus.empty() && !whole_fleet)
    request.form.emplace_back(kind == "host" || kind == "gpu" ? kind : "port", question.focus);
  for (const auto& [name, text, end] : {std::tuple("from", &arguments.from, &question.asked.from),
                                        std::tuple("to", &arguments.to, &question.asked.to)}) {
    if (text->empty()) continue;
    TRY_ASSIGN(const Time moment,
               ParseMoment(fmt::format("--{}", name), *text, question.today, question.timezone));
    request.form.emplace_back(name, Rfc3339(*end = moment));
  }
  if (request.form.empty() && !whole_fleet)
    return Failure(ErrorKind::kUsage, "give --job, --pod, --host, --gpu, --port or --upload", "--server");
  return request;
}

std::string Complaint(const HttpResponse& response) {
  const Result<Tree> body = ParseJson(response.body);
  const std::string said = body ? body->Root()["error"].Text() : "";
  if (said.empty())
    return fmt::format("it answered {}, and is not a walkdown server: {}", response.status,
                       Excerpt(response.body));
  return response.status == 401 ? said + "; give --token-file, or set WALKDOWN_TOKEN" : said;
}

void Complete(const Observations& about, Question& question) {
  if (question.job.empty()) question.job = about.job_id;
  if (question.host.empty() && !about.refs.empty()) question.host = about.refs.front().device;
  for (const auto& attribute : about.attributes) {
    if (attribute.detail.name == "note") question.notes.push_back(attribute.detail.value);
    if (attribute.detail.name == "timezone" && question.timezone.empty())
      question.timezone = attribute.detail.value;
  }
}

}  // namespace

Result<void> ReadWalkdown(const ServerArguments& arguments, bool whole_fleet, Question& question,
                          const ReadCallbacks& callbacks) {
  const std::string name = WithoutCredentials(arguments.walkdown);
  TRY_ASSIGN(const HttpSend send, ClientFor(arguments, arguments.walkdown, "WALKDOWN_TOKEN"));
  TRY_ASSIGN(const HttpRequest request, RequestFor(arguments, whole_fleet, question));
  const Result<HttpResponse> response = send(request);
  if (!response) return Failure(ErrorKind::kUnreadable, response.error().message, name);
  if (response->status != 200) return Failure(ErrorKind::kUnreadable, Complaint(*response), name);
  Result<StreamBatch> batch = DecodeBatch(response->body);
  if (!batch) return Failure(ErrorKind::kMalformed, batch.error().message, name);
  for (Observations& source : batch->sources) {
    if (source.report.path == kQuestionSource) {
      Complete(source, question);
      continue;
    }
    RedactRecords(source);
    std::string bytes = EncodeBatch();
    if (callbacks.keep) AppendSource(source, bytes);
    callbacks.Deliver(std::move(source), bytes);
  }
  return {};
}

}  // namespace walkdown::inline cli
