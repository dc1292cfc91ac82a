#include "live/incidents/stored_verdict.h"

#include "live/incidents/first_verdict_format.h"
#include "live/incidents/stored_names.h"
#include "store/stored_json.h"

namespace walkdown::inline live {

// NOLINTBEGIN(misc-use-anonymous-namespace): they are found by their argument.
static void EachField(RecordOf<Citation> auto& citation, const auto& field) {
  field("layer", citation.layer);
  field("text", citation.text);
  field("source", citation.source);
}

static void EachField(RecordOf<Hop> auto& hop, const auto& field) {
  field("part", hop.part);
  field("basis", hop.basis);
}

static void EachField(RecordOf<Ground> auto& ground, const auto& field) {
  field("aspect", ground.aspect);
  field("holds", ground.holds);
  field("text", ground.text);
}

static void EachField(RecordOf<PaceAccount> auto& pace, const auto& field) {
  field("slowdown", pace.slowdown);
  field("unexplained", pace.unexplained);
  field("smallest_detectable", pace.smallest_detectable);
}

static void EachField(RecordOf<Finding> auto& finding, const auto& field) {
  field("role", finding.role);
  field("why", finding.why);
  field("cause", finding.cause);
  field("part", finding.part);
  field("headline", finding.headline);
  field("quote", finding.quote);
  field("suspect_end", finding.suspect_end);
  field("confidence", finding.confidence);
  field("onset", finding.onset);
  field("jobs_word", finding.jobs_word);
  field("timed", finding.timed);
  field("ended", finding.ended);
  field("chain", finding.chain);
  field("evidence", finding.evidence);
  field("victims", finding.victims);
  field("grounds", finding.grounds);
  field("accounts_for", finding.accounts_for);
  field("owner", finding.owner);
  field("rerun", finding.rerun);
  field("confirm", finding.confirm);
  field("action", finding.action);
}

static void EachField(RecordOf<CauseNote> auto& note, const auto& field) {
  field("cause", note.cause);
  field("text", note.text);
  field("shown_by", note.shown_by);
}

static void EachField(RecordOf<Change> auto& change, const auto& field) {
  field("kind", change.kind);
  field("what", change.what);
  field("before", change.before);
  field("after", change.after);
  field("source", change.source);
}

static void EachField(RecordOf<NextStep> auto& step, const auto& field) {
  field("missing", step.missing);
  field("command", step.command);
}

static void EachField(RecordOf<AttemptNote> auto& note, const auto& field) {
  field("number", note.number);
  field("cause", note.cause);
  field("quote", note.quote);
  field("source", note.source);
  field("span", note.span);
}

static void EachField(RecordOf<ErrorNote> auto& note, const auto& field) {
  field("role", note.role);
  field("text", note.text);
  field("part", note.part);
  field("time", note.time);
  field("source", note.source);
  field("count", note.count);
}

static void EachField(RecordOf<RuleNote> auto& note, const auto& field) {
  field("name", note.name);
  field("where", note.where);
}

static void EachField(RecordOf<TestNote> auto& note, const auto& field) {
  field("name", note.name);
  field("status", note.status);
  field("hosts", note.hosts);
  field("text", note.text);
}

static void EachField(RecordOf<Problem> auto& problem, const auto& field) {
  field("line", problem.line);
  field("message", problem.message);
}

// Its queries are left out: a citation has the one that it needs.
static void EachField(RecordOf<SourceReport> auto& report, const auto& field) {
  field("path", report.path);
  field("formats", report.formats);
  field("status", report.status);
  field("problems", report.problems);
  field("queried", report.queried);
  field("is_text", report.is_text);
  field("cut_short", report.cut_short);
}

static void EachField(RecordOf<Verdict> auto& verdict, const auto& field) {
  field("outcome", verdict.outcome);
  field("job", verdict.job);
  field("window", verdict.window);
  field("summary", verdict.summary);
  field("findings", verdict.findings);
  field("symptoms", verdict.symptoms);
  field("pace", verdict.pace);
  field("next_step", verdict.next_step);
  field("errors", verdict.errors);
  field("attempt", verdict.attempt);
  field("attempt_span", verdict.attempt_span);
  field("other_attempts", verdict.other_attempts);
  field("drain", verdict.drain);
  field("blind", verdict.blind);
  field("ruled_out", verdict.ruled_out);
  field("not_checked", verdict.not_checked);
  field("changes", verdict.changes);
  field("notes", verdict.notes);
  field("rules", verdict.rules);
  field("unread", verdict.unread);
  field("tests", verdict.tests);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

constexpr int kVerdictVersion = 2;

}  // namespace

std::string StoredVerdict(const Verdict& verdict) {
  nlohmann::json json = verdict;
  json["version"] = kVerdictVersion;
  return StoredText(json);
}

Result<Verdict> ParseVerdict(const std::string& document) {
  Verdict verdict;
  int version = 1;
  TRY(ReadingJson([&] {
    const nlohmann::json json = nlohmann::json::parse(document);
    version = json.value("version", 1);
    if (version == 1) verdict = VerdictOfFirstFormat(json);
    if (version == kVerdictVersion) json.get_to(verdict);
  }));
  if (version != 1 && version != kVerdictVersion)
    return Failure(ErrorKind::kUnreadable, "the verdict was stored by a newer walkdown: upgrade to read it");
  return verdict;
}

}  // namespace walkdown::inline live
