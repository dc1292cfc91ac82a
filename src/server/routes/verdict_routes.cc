// A verdict: alone, with its charts, or as a file to hand on.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "formats/stream/stream.h"
#include "report/chart_json.h"
#include "report/html.h"
#include "report/json.h"
#include "report/terminal.h"
#include "report/ticket.h"
#include "server/evidence_reader.h"
#include "server/feedback.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "survey/charts.h"

namespace walkdown::inline server {
namespace {

Result<Inquiry> InquiryOnSomething(const HttpCall& call, Time now) {
  const auto given = [&](const char* name) { return !call.Query(name).empty(); };
  if (std::ranges::none_of(std::array{"job", "host", "gpu", "port", "incident", "upload"}, given))
    return Failure(ErrorKind::kUsage, "give a job, host, gpu, port, incident or upload");
  return InquiryIn(call, now);
}

// One diagnosis may open several incidents, and each is drawn along its own chain.
Verdict Narrowed(Verdict verdict, const Incident& incident) {
  const auto own = std::ranges::find(verdict.findings, incident.part.text(), &Finding::part);
  if (own != verdict.findings.end()) verdict.findings = {Finding(*own)};
  return verdict;
}

}  // namespace

Result<HttpReply> VerdictRoutes::GetExplain(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const Inquiry inquiry, InquiryOnSomething(call, now()));
  TRY_ASSIGN(const std::string format, OneOf(call, "format", {"json", "text", "answer"}));
  TRY_ASSIGN(const Evidence evidence, reader.Resolve(inquiry, ReadFor::kVerdict));
  const Verdict verdict = Diagnose(evidence);
  if (format != "json")
    return PlainReply(format == "text" ? VerdictText(verdict, false) : AnswerText(verdict));
  return HttpReply{.body = VerdictJson(verdict)};
}

Result<HttpReply> VerdictRoutes::GetObservations(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const Inquiry inquiry, InquiryIn(call, now()));
  HttpReply reply{.content_type = "application/octet-stream", .body = EncodeBatch()};
  TRY_ASSIGN(const Question question,
             reader.Read(inquiry, ReadFor::kVerdict,
                         [&](const Observations& source) { AppendSource(source, reply.body); }));
  // What the client needs to ask the same of them.
  Observations about{.report = {.path = std::string(kQuestionSource)},
                     .job_id = question.job,
                     .refs = {{.device = question.host}}};
  about.attributes.push_back({{Trait::kProperty, question.timezone, "timezone"}});
  for (const std::string& note : question.notes)
    about.attributes.push_back({{Trait::kProperty, note, "note"}});
  AppendSource(about, reply.body);
  return reply;
}

Result<HttpReply> VerdictRoutes::GetReport(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string format, OneOf(call, "format", {"json", "html", "ticket", "bundle", "case"}));
  TRY_ASSIGN(Inquiry inquiry, InquiryOnSomething(call, now()));
  if (format == "bundle") {
    TRY_ASSIGN(std::string bundle, reader.Bundle(inquiry));
    return Download("walkdown-bundle.tar.gz", "application/gzip", std::move(bundle));
  }
  TRY_ASSIGN(const std::optional<PastIncident> past, reader.IncidentOf(inquiry));
  if (format == "case") {
    if (!past || !past->incident.feedback)
      return Failure(ErrorKind::kUsage, "expected an incident whose true cause has been recorded",
                     "incident");
    const Feedback& feedback = *past->incident.feedback;
    if (std::ranges::count(past->incident.verdicts, feedback.verdict, &VerdictRevision::number) > 0)
      inquiry.verdict = feedback.verdict;
    TRY_ASSIGN(const std::string bundle, reader.Bundle(inquiry));
    TRY_ASSIGN(std::string archive, CaseArchive(past->incident, feedback, bundle, now()));
    return Download("walkdown-case.tar.gz", "application/gzip", std::move(archive));
  }
  // The charts of an incident that is over show its end too.
  if (past && past->incident.resolved && format != "ticket" && inquiry.window.to == Interval{}.to)
    inquiry.window.to = std::max(*past->incident.resolved, past->window.to);
  TRY_ASSIGN(const auto report, reader.Report(inquiry));
  const auto& [verdict, evidence] = report;
  if (format == "ticket")
    return Download("walkdown-ticket.md", "text/markdown; charset=utf-8", TicketMarkdown(verdict, evidence));
  const ChartSet charts = ChartsFor(evidence, past ? Narrowed(verdict, past->incident) : verdict);
  if (format == "html")
    return Download("walkdown-report.html", "text/html; charset=utf-8", ReportHtml(verdict, charts));
  Json json{{"schema", "walkdown.report/1"}, {"verdict", VerdictValue(verdict)}};
  json.update(ChartsValue(charts));
  return CompactJson(call, json);
}

}  // namespace walkdown::inline server
