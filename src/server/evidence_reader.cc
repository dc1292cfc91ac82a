#include "server/evidence_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "formats/stream/splice.h"
#include "live/incidents/diagnosis_bundles.h"
#include "server/kept_evidence.h"
#include "sources/bundle.h"

namespace walkdown::inline server {
namespace {

Result<Question> ReadBundle(std::string_view bytes, const EvidenceReader::Give& give) {
  TRY_ASSIGN(std::vector<Observations> sources,
             ReadPosted(bytes, "bundle.tar.gz", std::numeric_limits<std::int64_t>::max()));
  Case read{.sources = std::move(sources)};
  TRY(OpenBundles(read));
  for (Observations& source : read.sources) give(std::move(source));
  return read.question;
}

}  // namespace

Result<Question> EvidenceReader::ReadUpload(const Inquiry& inquiry, const Give& give) const {
  const std::string& id = inquiry.upload;
  TRY_ASSIGN(const std::vector<Upload> uploads, uploads_.List());
  const auto upload = std::ranges::find_if(
      uploads, [&](const Upload& one) { return id.empty() ? one.jobs.contains(inquiry.job) : one.id == id; });
  if (upload == uploads.end())
    return Failure(ErrorKind::kNotFound,
                   id.empty()
                       ? fmt::format("neither the fleet nor an upload has a job {}{}", Excerpt(inquiry.job),
                                     inquiry.window == Interval{} ? "" : " at that time")
                       : "there is no upload " + Excerpt(id));
  TRY_ASSIGN(Case read, uploads_.Read(*upload));
  if (!inquiry.job.empty() && inquiry.job != kUnnamedJob) read.question.job = inquiry.job;
  for (Observations& source : read.sources) {
    if (inquiry.window != Interval{}) Clip(source, inquiry.window);
    give(std::move(source));
  }
  return read.question;
}

Result<std::optional<PastIncident>> EvidenceReader::IncidentOf(const Inquiry& inquiry) const {
  if (!inquiry.incident) return std::nullopt;
  TRY_ASSIGN(const Incident incident, incidents_.Get(*inquiry.incident));
  TRY_ASSIGN(const Verdict verdict, incidents_.VerdictOf(incident, inquiry.verdict));
  PastIncident past{
      .incident = incident,
      .verdict = verdict,
      .window = verdict.window.value_or(Interval{incident.opened - kLookBack, incident.updated})};
  for (const VerdictRevision& revision : incident.verdicts) {
    if (inquiry.verdict.value_or(revision.number) == revision.number) past.evidence = revision.evidence;
  }
  // Later diagnoses found the same.
  if (!inquiry.verdict) past.window.to = std::max(past.window.to, incident.evidence_to);
  // The times of the first format have lost their fraction.
  past.window.to += 1s;
  return past;
}

Result<std::optional<std::string>> EvidenceReader::KeptBundle(const PastIncident& past,
                                                              const Inquiry& inquiry, ReadFor use) const {
  TRY_ASSIGN(const Time dropped, stores_.DroppedUntil());
  const bool stored = past.window.from >= std::max(dropped, now_() - settings_.Get()->store.full_resolution);
  const bool as_diagnosed = use == ReadFor::kVerdict && inquiry.window == Interval{} &&
                            inquiry.host.empty() && inquiry.gpu.empty() && inquiry.port.empty();
  if (stored && !as_diagnosed) return std::nullopt;
  const Result<std::optional<std::string>> own = ReadDiagnosisBundle(stores_, past.evidence);
  if (own && *own) return own;
  if (stored) return std::nullopt;
  TRY(own);
  return ReadIncidentBundle(stores_, past.incident, past.window.from);
}

Result<Question> EvidenceReader::Read(const Inquiry& inquiry, ReadFor use, const Give& give) const {
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  Question question{
      .job = inquiry.job, .timezone = config->timezone, .asked = inquiry.window, .today = now_()};
  TRY_ASSIGN(const std::optional<PastIncident> past, IncidentOf(inquiry));
  std::optional<Scope> scope;
  if (past) {
    TRY_ASSIGN(const std::optional<std::string> bundle, KeptBundle(*past, inquiry, use));
    if (bundle) return ReadBundle(*bundle, give);
    if (question.asked.from == Interval{}.from) question.asked.from = past->window.from;
    if (question.asked.to == Interval{}.to) question.asked.to = past->window.to;
    TRY_ASSIGN(scope, scopes_.OfIncident(*past, inquiry, question));
  } else if (inquiry.upload.empty()) {
    TRY_ASSIGN(scope, scopes_.OfInquiry(inquiry, question));
  }
  if (!scope) return ReadUpload(inquiry, give);
  question.asked = scope->window;
  if (!scope->left_out.empty() && scope->rest_compared)
    question.notes.push_back("There was much to read, so " + scope->left_out +
                             "the others were compared by their recent levels.");
  TRY(Gather(stores_, *scope, config->aliases, give));
  return question;
}

Result<Evidence> EvidenceReader::Resolve(const Inquiry& inquiry, ReadFor use, Focus focus) const {
  Case read;
  TRY_ASSIGN(read.question,
             Read(inquiry, use, [&](Observations source) { read.sources.push_back(std::move(source)); }));
  if (inquiry.attempt) read.question.attempt = inquiry.attempt;
  if (focus == Focus::kNone) read.question.focus.clear();
  Result<Evidence> evidence = ResolveCase(std::move(read));
  if (!evidence) return Failure(ErrorKind::kNotFound, evidence.error().message);
  return evidence;
}

Result<std::string> EvidenceReader::Bundle(const Inquiry& inquiry) const {
  TRY_ASSIGN(const std::optional<PastIncident> past, IncidentOf(inquiry));
  TRY_ASSIGN(const std::optional<std::string> kept,
             past ? KeptBundle(*past, inquiry, ReadFor::kVerdict) : std::nullopt);
  if (kept) return *kept;
  SourceCopies copies;
  TRY_ASSIGN(const Question question,
             Read(inquiry, ReadFor::kVerdict, [&](const Observations& source) { copies.Add(source); }));
  return copies.Pack(question, now_());
}

Result<std::pair<Verdict, Evidence>> EvidenceReader::Report(const Inquiry& inquiry) const {
  TRY_ASSIGN(const std::optional<PastIncident> past, IncidentOf(inquiry));
  Result<Evidence> evidence = Resolve(inquiry, ReadFor::kCharts);
  if (!evidence && past && evidence.error().kind == ErrorKind::kNotFound) evidence = Evidence();
  TRY(evidence);
  Verdict verdict = past ? past->verdict : Diagnose(*evidence);
  return std::pair(std::move(verdict), std::move(*evidence));
}

}  // namespace walkdown::inline server
