#include <fmt/format.h>

#include "base/disk.h"
#include "base/text.h"
#include "cli/incident_text.h"
#include "cli/orders.h"
#include "cli/remediate_arguments.h"
#include "config/server_config.h"
#include "remediate/hook_repair_runner.h"
#include "remediate/remediation_text.h"
#include "remediate/replay.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

Result<Json> Replay(const RemediateArguments& arguments) {
  if (arguments.fleet == 0)
    return Failure(ErrorKind::kUsage, "give the number of nodes, with those that never failed", "--fleet");
  TRY_ASSIGN(const ServerConfig config,
             arguments.config.empty() ? ServerConfig() : ReadServerConfig(arguments.config, ReadSmallFile));
  TRY_ASSIGN(const std::string trace, ReadWholeFile(arguments.subject));
  return ReplayTrace(arguments.subject, trace, static_cast<std::size_t>(arguments.fleet), config.remediation);
}

Result<HttpRequest> RequestFor(const RemediateArguments& arguments) {
  const std::string& verb = arguments.verb;
  const std::string base = "/api/v1/remediation";
  const std::pair<std::string, std::string> limit{"limit", std::to_string(arguments.limit)};
  if (verb == "status" || verb == "approvals") return HttpRequest{base};
  if (verb == "plans") return HttpRequest{base + "/plans", {limit}};
  if (verb == "history") return HttpRequest{base + "/history", {limit, {"plan", arguments.subject}}};
  if (verb == "report") {
    HttpRequest request{base + "/report", {{"mode", arguments.armed ? "armed" : "dry-run"}}};
    if (!arguments.from.empty()) request.form.emplace_back("from", arguments.from);
    return request;
  }
  const bool of_plan = verb != "arm" && verb != "reset-breaker";
  if (of_plan && !ParseInt64(arguments.subject))
    return Failure(ErrorKind::kUsage,
                   fmt::format(R"(expected a plan's number, found "{}")", Excerpt(arguments.subject)));
  return OrderRequest(
      of_plan ? fmt::format("{}/plans/{}/{}", base, arguments.subject, verb) : base + "/" + verb,
      arguments.owner, arguments.comment,
      verb == "arm" ? Json{{"stage", arguments.subject}} : Json::object());
}

Result<Json> Ask(const RemediateArguments& arguments) {
  TRY_ASSIGN(const HttpRequest request, RequestFor(arguments));
  TRY_ASSIGN(Json document, AskForDocument(arguments.server, request));
  if (arguments.verb == "status") {
    TRY_ASSIGN(Json judged, AskForDocument(arguments.server, {"/api/v1/precision"}));
    document["precision"] = judged["precision"];
  }
  if (arguments.verb != "approvals") return document;
  Json plans = Json::array();
  for (Json& plan : document["plans"]) {
    if (plan.is_object() && plan["dry_run"] == false &&
        (plan["phase"] == "escalated" || !plan["needs_approval"].is_null()))
      plans.push_back(plan);
  }
  return Json{{"schema", "walkdown.remediation-plans/1"}, {"plans", plans}};
}

Result<void> CheckRemediateVerb(const RemediateArguments& arguments) {
  // `perform` is for the server alone.
  const std::map<std::string, std::string> verbs{
      {"status", ""},         {"plans", ""},        {"approvals", ""},     {"history", ""},
      {"report", ""},         {"arm", "a stage"},   {"approve", "a plan"}, {"retry", "a plan"},
      {"return", "a plan"},   {"cancel", "a plan"}, {"reset-breaker", ""}, {"replay", "a trace"},
      {"perform", "a folder"}};
  return CheckVerb(verbs, arguments.verb, arguments.verb == "history" ? "" : arguments.subject);
}

}  // namespace

ExitStatus RunRemediate(const RemediateArguments& arguments, bool json, const Console& console) {
  if (const Result<void> known = CheckRemediateVerb(arguments); !known) return console.Fail(known.error());
  if (arguments.verb == "perform") {
    const Result<void> done = PerformTask(arguments.subject);
    return done ? ExitStatus::kOk : console.Fail(done.error());
  }
  const Result<Json> document = arguments.verb == "replay" ? Replay(arguments) : Ask(arguments);
  if (!document) return console.Fail(document.error());
  if (json) return console.Answer(Dump(*document));
  return console.Answer(
      RemediationText(Dump(*document), console.colour) +
      (arguments.verb == "status" ? "\n" + PrecisionText(Dump(*document), console.colour) : ""));
}

}  // namespace walkdown::inline cli
