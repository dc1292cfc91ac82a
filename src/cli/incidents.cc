#include "cli/incident_arguments.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/incident_text.h"
#include "cli/orders.h"
#include "cli/read_server.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

Result<void> CheckIncidentArguments(const IncidentArguments& arguments) {
  const std::string id = "an incident's id";
  const std::map<std::string, std::string> verbs{
      {"list", ""},   {"show", id},     {"acknowledge", id}, {"silence", id}, {"resolve", id},
      {"reopen", id}, {"feedback", id}, {"precision", ""},   {"export", id},  {"maintenance", "a host list"}};
  TRY(CheckVerb(verbs, arguments.verb, arguments.subject));
  if (verbs.at(arguments.verb) == id && !ParseInt64(arguments.subject))
    return Failure(ErrorKind::kUsage,
                   fmt::format(R"(expected {}, found "{}")", id, Excerpt(arguments.subject)));
  const bool records = arguments.verb == "resolve" || arguments.verb == "feedback";
  if (!records && (!arguments.part.empty() || (!arguments.cause.empty() && arguments.verb != "list")))
    return Failure(ErrorKind::kUsage, "only feedback and resolve record the true cause and part");
  if (arguments.verb == "feedback" && arguments.cause.empty() && arguments.part.empty())
    return Failure(ErrorKind::kUsage, "give the true cause, or `none` for a false alarm", "--cause");
  return {};
}

Result<HttpRequest> RequestOfIncidents(const IncidentArguments& arguments) {
  const std::string& verb = arguments.verb;
  const std::string one = "/api/v1/incidents/" + arguments.subject;
  if (verb == "show") return HttpRequest{one};
  if (verb == "precision") return HttpRequest{"/api/v1/precision"};
  if (verb == "list") {
    HttpRequest request{"/api/v1/incidents",
                        {{"state", arguments.all ? "all" : "open"},
                         {"role", "all"},
                         {"limit", std::to_string(arguments.limit)},
                         {"cause", arguments.cause},
                         {"host", arguments.host},
                         {"job", arguments.job}}};
    std::erase_if(request.form, [](const auto& parameter) { return parameter.second.empty(); });
    return request;
  }
  if (verb == "maintenance")
    return OrderRequest(
        "/api/v1/maintenance", arguments.owner, arguments.comment,
        {{"hosts", arguments.subject}, {"leaving", arguments.leaving}, {"for", arguments.lasts}});
  return OrderRequest(
      one + "/" + verb, arguments.owner, arguments.comment,
      {{"for", arguments.lasts}, {"actual_cause", arguments.cause}, {"actual_part", arguments.part}});
}

Result<std::string> ExportCase(const IncidentArguments& arguments, bool json) {
  const std::string path =
      arguments.out.empty() ? fmt::format("incident-{}-case.tar.gz", arguments.subject) : arguments.out;
  TRY_ASSIGN(
      const std::string archive,
      AskServer(arguments.server, {"/api/v1/report", {{"incident", arguments.subject}, {"format", "case"}}}));
  TRY(WriteFile(path, archive, Readers::kOwner));
  return json ? Dump({{"file", path}})
              : fmt::format("Wrote {}. Secrets are redacted. The names of hosts, jobs and files are not.\n",
                            Printable(path));
}

Result<std::string> AnswerOfIncidents(const IncidentArguments& arguments, bool json, bool colour) {
  TRY(CheckIncidentArguments(arguments));
  const std::string& verb = arguments.verb;
  if (verb == "export") return ExportCase(arguments, json);
  TRY_ASSIGN(HttpRequest request, RequestOfIncidents(arguments));
  TRY_ASSIGN(const Json document, AskForDocument(arguments.server, request));
  std::string text = Dump(document);
  if (json) return text;
  if (verb == "list") return IncidentListText(text, colour);
  if (verb == "precision") return PrecisionText(text, colour);
  if (verb == "maintenance") return MaintenanceText(text);
  if (verb != "show") return IncidentText(text, {}, colour);
  request.form = {{"format", "text"}};
  TRY_ASSIGN(const std::string verdict, AskServer(arguments.server, request));
  return IncidentText(text, verdict, colour);
}

}  // namespace

ExitStatus RunIncidents(const IncidentArguments& arguments, bool json, const Console& console) {
  const Result<std::string> answer = AnswerOfIncidents(arguments, json, console.colour);
  return answer ? console.Answer(*answer) : console.Fail(answer.error());
}

}  // namespace walkdown::inline cli
