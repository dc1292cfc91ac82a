#include "server/incident_json.h"

#include <fmt/format.h>

#include "diagnose/catalogue.h"
#include "server/feedback.h"

namespace walkdown::inline server {

Json IncidentJson(const Incident& incident, const std::string& base_url, Time now) {
  const auto id_or_null = [](std::string_view kind, const std::string& name) {
    return name.empty() ? Json() : Json(std::string(kind) + name);
  };
  const auto claim_json = [&](const Claim& claim) {
    return claim.HoldsAt(now)
               ? Json{{"owner", claim.owner}, {"comment", claim.comment}, {"until", Rfc3339(claim.until)}}
               : Json();
  };
  const auto change_json = [](const IncidentEvent& event) {
    return Json{{"time", Rfc3339(event.time)}, {"what", ToString(event)}};
  };
  const CauseSpec& spec = CatalogueInUse()[incident.cause];
  return {
      {"id", incident.id},
      {"state", incident.resolved ? "resolved" : "open"},
      {"role", ToString(incident.role())},
      {"cause", incident.cause.name()},
      {"part", incident.part.text()},
      {"aliases", ArrayOf(incident.aliases, [](const PartId& id) { return id.text(); })},
      {"host", id_or_null("host/", incident.host)},
      {"job", id_or_null("job/", incident.job)},
      {"jobs", ArrayOf(incident.jobs, [](const std::string& job) { return "job/" + job; })},
      {"ci_run", id_or_null("", incident.ci_run)},
      {"summary", incident.summary},
      {"confidence", ToString(incident.confidence)},
      {"owner", ToString(spec.owner)},
      {"action", spec.texts.action},
      {"drain", incident.drain},
      {"victims", ArrayOf(incident.victims, HostId)},
      {"onset", TimeJson(incident.onset)},
      {"opened", Rfc3339(incident.opened)},
      {"updated", Rfc3339(incident.updated)},
      {"resolved", TimeJson(incident.resolved)},
      {"resolved_by_hand", incident.resolved_by_hand},
      {"acknowledged", claim_json(incident.acknowledged)},
      {"silenced", claim_json(incident.silenced)},
      {"feedback", incident.feedback ? FeedbackJson(*incident.feedback) : Json()},
      {"repeats", incident.repeats},
      {"revision", incident.revision},
      {"history", ArrayOf(incident.history, change_json)},
      {"url", fmt::format("{}/incidents/{}", base_url, incident.id)},
      {"profiles",
       incident.job.empty() ? Json() : Json(fmt::format("{}/incidents/{}#profiles", base_url, incident.id))}};
}

Json VerdictRevisionsJson(const Incident& incident, const std::string& base_url) {
  return ArrayOf(incident.verdicts, [&](const VerdictRevision& revision) {
    return Json{{"number", revision.number},
                {"time", Rfc3339(revision.why.time)},
                {"why", ToString(revision.why)},
                {"summary", revision.summary},
                {"report", fmt::format("{}/api/v1/report?incident={}&verdict={}", base_url, incident.id,
                                       revision.number)}};
  });
}

}  // namespace walkdown::inline server
