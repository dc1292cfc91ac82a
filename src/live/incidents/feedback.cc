// Keeps what people found the true causes of incidents to be.
#include <fmt/format.h>

#include "live/incidents/feedback_fields.h"
#include "live/incidents/incidents.h"

namespace walkdown::inline live {
namespace {

Feedback::Mark MarkOf(const Incident& incident, const Feedback& said) {
  if (said.actual_cause != incident.cause) return Feedback::Mark::kWrongCause;
  const PartId& part = said.actual_part;
  const bool is_its_host = !incident.host.empty() && part == PartId(PartKind::kHost, incident.host);
  return part.empty() || part == incident.part || incident.aliases.contains(part) || is_its_host
             ? Feedback::Mark::kRight
             : Feedback::Mark::kWrongPart;
}

}  // namespace

Result<Incident> Incidents::TakeFeedback(std::int64_t id, Feedback said, std::string_view credential,
                                         Time now) {
  const std::scoped_lock lock(mutex_);
  TRY(ReadChanges());
  const auto recent = recent_.find(id);
  TRY_ASSIGN(Incident incident, recent == recent_.end() ? Get(id) : recent->second);
  if (!incident.repeats.empty())
    return Failure(ErrorKind::kUsage, fmt::format("this only warns of a repeat; give feedback on incident {}",
                                                  incident.repeats.back()));
  if (said.actual_cause.empty()) said.actual_cause = incident.cause;
  const auto words = [](const Feedback& one) {
    return std::tie(one.actual_cause, one.actual_part, one.owner, one.comment);
  };
  if (incident.feedback && words(*incident.feedback) == words(said) &&
      incident.feedback->cause == incident.cause)
    return incident;
  said.time = now;
  said.cause = incident.cause;
  said.confidence = incident.confidence;
  said.mark = MarkOf(incident, said);
  if (!incident.verdicts.empty()) said.verdict = incident.verdicts.back().number;
  incident.feedback = said;
  const std::int64_t revision = incident.revision;
  Note(incident,
       {now, IncidentChange::kFeedback,
        fmt::format("{} ({}): the cause was {}{}{}", said.owner, credential, said.actual_cause.name(),
                    said.actual_part.empty() ? "" : " on " + said.actual_part.text(),
                    said.comment.empty() ? "" : ". " + said.comment)});
  incident.revision = revision;
  TRY(Put({incident},
          {{.kind = "feedback", .key = std::to_string(id), .rank = id, .body = ToDocument(FieldsOf(said))}}));
  log_(fmt::format("incident {} {}", id, ToString(incident.history.back())));
  if (recent != recent_.end()) recent->second = incident;
  return incident;
}

Result<std::vector<Feedback>> Incidents::AllFeedback() {
  TRY_ASSIGN(const std::vector<Document> documents, state_.List({.kind = "feedback"}));
  std::vector<Feedback> all;
  for (const Document& document : documents) TRY(FromDocument(document.body, FieldsOf(all.emplace_back())));
  return all;
}

}  // namespace walkdown::inline live
