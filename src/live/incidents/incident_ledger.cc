// Keeps incidents, and what people say of them.
#include <fmt/format.h>

#include "base/text.h"
#include "live/incidents/feedback_fields.h"
#include "live/incidents/incidents.h"
#include "live/incidents/stored_names.h"
#include "live/incidents/stored_verdict.h"
#include "store/stored_json.h"

namespace walkdown::inline live {

// NOLINTBEGIN(misc-use-anonymous-namespace): they are found by their argument.
static void EachField(RecordOf<IncidentEvent> auto& event, const auto& field) {
  field("time", event.time);
  field("kind", event.kind);
  field("detail", event.detail);
  field("until", event.until);
}

static void EachField(RecordOf<VerdictRevision> auto& revision, const auto& field) {
  field("number", revision.number);
  field("why", revision.why);
  field("summary", revision.summary);
  field("evidence", revision.evidence);
  field("findings", revision.findings);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

// Far longer than the look-back, so that a fault that is over is not taken for a new one.
constexpr Duration kRemembered = 24h;

auto IncidentFields(auto& incident) {
  return [&](const auto& field) {
    field("id", incident.id);
    field("revision", incident.revision);
    field("root_cause", incident.root_cause);
    field("cause", incident.cause);
    field("part", incident.part);
    field("aliases", incident.aliases);
    field("host", incident.host);
    field("job", incident.job);
    field("jobs", incident.jobs);
    field("ci_run", incident.ci_run);
    field("summary", incident.summary);
    field("confidence", incident.confidence);
    field("drain", incident.drain);
    field("victims", incident.victims);
    field("onset", incident.onset);
    field("opened", incident.opened);
    field("updated", incident.updated);
    field("back", incident.back);
    field("told", incident.told);
    field("evidence_to", incident.evidence_to);
    field("resolved", incident.resolved);
    field("resolved_by_hand", incident.resolved_by_hand);
    field("acknowledged_by", incident.acknowledged.owner);
    field("acknowledged_comment", incident.acknowledged.comment);
    field("acknowledged_until", incident.acknowledged.until);
    field("silenced_by", incident.silenced.owner);
    field("silenced_comment", incident.silenced.comment);
    field("silenced_until", incident.silenced.until);
    field("feedback", incident.feedback);
    field("repeats", incident.repeats);
    field("events", incident.history);
    field("verdicts", incident.verdicts);
    field("scope", incident.scope);
    field("devices", incident.devices);
  };
}

Document DocumentOf(const Incident& incident) {
  std::string group = fmt::format("{} {} ", incident.resolved ? "resolved" : "open",
                                  incident.root_cause ? "root_cause" : "warning");
  // Hexadecimal, so that no id can act as a pattern.
  for (const std::string& job : incident.jobs) group += fmt::format("<{}>", Hexadecimal(job));
  return {"incident", std::to_string(incident.id), group, incident.id, ToDocument(IncidentFields(incident))};
}

// The first form of the document had its history as sentences, and two times only in those.
void MigrateHistory(const nlohmann::json& sentences, Incident& incident) {
  const bool has_times = incident.back != Time();
  if (!has_times) incident.back = incident.told = incident.opened;
  for (const auto& [microseconds, what] :
       sentences.get<std::vector<std::pair<std::int64_t, std::string>>>()) {
    const Time time{Duration(microseconds)};
    incident.history.push_back({time, IncidentChange::kOther, what});
    if (has_times) continue;
    if (what.starts_with("is back")) incident.back = time;
    for (const std::string_view beginning : {"is back", "is now", "now hurts", "revised"}) {
      if (what.starts_with(beginning)) incident.told = time;
    }
  }
}

Result<Incident> IncidentOf(const Document& document) {
  Incident incident;
  TRY(ReadingJson([&] {
    const nlohmann::json json = nlohmann::json::parse(document.body);
    FromFields(json, IncidentFields(incident));
    if (json.contains("history")) MigrateHistory(json["history"], incident);
  }));
  return incident;
}

std::unexpected<Error> NoSuchIncident(std::int64_t id) {
  return Failure(ErrorKind::kNotFound, fmt::format("there is no incident {}", id));
}

}  // namespace

Document Incidents::VerdictDocument(std::int64_t id, std::optional<std::int64_t> number, std::string body) {
  return {.kind = "verdict",
          .key = number ? fmt::format("{}/{}", id, *number) : std::to_string(id),
          .rank = id,
          .body = std::move(body)};
}

Result<void> Incidents::Load() {
  constexpr std::int64_t kMostResolved = 2000;
  TRY_ASSIGN(const std::int64_t changes, state_.Counted("incidents"));
  changes_ = changes;
  for (const IncidentQuery& query : {IncidentQuery{.state = "open", .limit = -1},
                                     IncidentQuery{.state = "resolved", .limit = kMostResolved}}) {
    TRY_ASSIGN(const std::vector<Incident> found, List(query));
    for (const Incident& incident : found) recent_.emplace(incident.id, incident);
  }
  if (!recent_.empty()) last_id_ = recent_.rbegin()->first;
  return {};
}

Result<void> Incidents::ReadChanges() {
  const Result<std::int64_t> changes = shared_ ? state_.Counted("incidents") : changes_;
  if (changes == changes_) return {};
  TRY(changes);
  TRY_ASSIGN(const std::vector<Document> changed,
             state_.List({.kind = "incident change", .from = changes_ + 1}));
  for (const Document& change : changed) {
    TRY_ASSIGN(Incident incident, Get(ParseInt64(change.key).value_or(0)));
    Incident& known = recent_[incident.id];
    if (!known.resolved) incident.clear_since = known.clear_since;
    known = std::move(incident);
    last_id_ = std::max(last_id_, known.id);
  }
  changes_ = *changes;
  return {};
}

Result<void> Incidents::CatchUp() {
  const std::scoped_lock lock(mutex_);
  return ReadChanges();
}

Result<void> Incidents::Put(const std::vector<Incident>& changed, std::vector<Document> documents) {
  for (const Incident& incident : changed) documents.push_back(DocumentOf(incident));
  if (!shared_ || documents.empty()) return state_.Put(documents);
  for (const Incident& incident : changed)
    documents.push_back({"incident change", std::to_string(incident.id), "", changes_ + 1, "{}"});
  TRY_ASSIGN(const bool put, state_.PutIf({"incidents", changes_, changes_ + 1}, documents));
  if (!put) return Failure(ErrorKind::kUnavailable, "another server has just changed an incident");
  ++changes_;
  return {};
}

Result<void> Incidents::Save(const std::vector<Incident>& changed, std::vector<Document> verdicts) {
  constexpr std::size_t kMostUnsaved = 1000;
  verdicts.insert(verdicts.begin(), unsaved_verdicts_.begin(), unsaved_verdicts_.end());
  Result<void> saved = Put(changed, verdicts);
  if (!saved && shared_) return saved;
  if (saved) verdicts.clear();
  if (verdicts.size() <= kMostUnsaved) unsaved_verdicts_ = std::move(verdicts);
  for (const Incident& incident : changed) {
    const auto known = recent_.find(incident.id);
    if (known == recent_.end() || known->second.revision != incident.revision)
      log_(fmt::format("{} {} {}: {}", incident.root_cause ? "incident" : "warning", incident.id,
                       ToString(incident.history.back()), incident.summary));
    // A full disk must not keep an incident from being sent.
    recent_.insert_or_assign(incident.id, incident);
  }
  return saved;
}

void Incidents::Orphan(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = recent_.find(id); found != recent_.end()) found->second.scope.clear();
}

std::vector<Incident> Incidents::Recent() {
  const std::scoped_lock lock(mutex_);
  std::vector<Incident> incidents;
  for (const auto& [id, incident] : recent_) incidents.push_back(incident);
  return incidents;
}

Result<std::vector<Incident>> Incidents::List(const IncidentQuery& query) {
  const auto or_any = [](const std::string& word) { return word.empty() ? "*" : word; };
  TRY_ASSIGN(const std::vector<Document> documents,
             state_.List(
                 {.kind = "incident",
                  .group = fmt::format("{} {} *{}", or_any(query.state), or_any(query.role),
                                       query.job.empty() ? "" : fmt::format("<{}>*", Hexadecimal(query.job))),
                  .before = query.before.value_or(Listing{}.before),
                  .limit = query.limit}));
  std::vector<Incident> incidents;
  for (const Document& document : documents) {
    TRY_ASSIGN(Incident incident, IncidentOf(document));
    incidents.push_back(std::move(incident));
  }
  return incidents;
}

Result<std::vector<Incident>> Incidents::List(IncidentQuery query,
                                              const std::function<bool(const Incident&)>& passes) {
  constexpr std::int64_t kPage = 256;
  const std::int64_t limit = std::exchange(query.limit, kPage);
  std::vector<Incident> found;
  while (true) {
    TRY_ASSIGN(std::vector<Incident> page, List(query));
    if (!page.empty()) query.before = page.back().id;
    for (Incident& incident : page) {
      if (std::ssize(found) != limit && passes(incident)) found.push_back(std::move(incident));
    }
    if (std::ssize(page) < kPage || std::ssize(found) == limit) return found;
  }
}

Result<Incident> Incidents::Get(std::int64_t id) {
  TRY_ASSIGN(const std::optional<Document> document, state_.Get("incident", std::to_string(id)));
  return document ? IncidentOf(*document) : NoSuchIncident(id);
}

Result<Verdict> Incidents::VerdictOf(const Incident& incident, std::optional<std::int64_t> number) {
  if (!number && !incident.verdicts.empty()) number = incident.verdicts.back().number;
  const Document wanted = VerdictDocument(incident.id, number);
  TRY_ASSIGN(const std::optional<Document> document, state_.Get(wanted.kind, wanted.key));
  if (document) return ParseVerdict(document->body);
  return Failure(ErrorKind::kNotFound,
                 fmt::format("incident {} has no verdict {}", incident.id, number.value_or(1)));
}

void Incidents::Forget(Time now) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(recent_, [&](const auto& entry) {
    return !entry.second.IsFollowedAt(now) && now - entry.second.resolved.value_or(now) > kRemembered;
  });
}

Result<void> Incidents::Age(Time before) {
  const std::scoped_lock lock(mutex_);
  // The newest stays, so that its id is not given again.
  TRY_ASSIGN(const std::vector<Incident> resolved,
             List({.state = "resolved", .before = last_id_, .limit = -1}));
  std::vector<Document> gone;
  for (const Incident& incident : resolved) {
    if (incident.resolved >= before) continue;
    for (const char* const kind : {"incident", "verdict", "incident change"})
      gone.push_back({kind, std::to_string(incident.id)});
    for (const VerdictRevision& revision : incident.verdicts)
      gone.push_back(VerdictDocument(incident.id, revision.number));
  }
  return state_.Put(gone);
}

}  // namespace walkdown::inline live
