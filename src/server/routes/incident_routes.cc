#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/catalogue.h"
#include "formats/tree.h"
#include "live/fleet/fleet_views.h"
#include "live/fleet/maintenance.h"
#include "report/chart_json.h"
#include "report/json_values.h"
#include "report/terminal.h"
#include "server/cluster/peers.h"
#include "server/feedback.h"
#include "server/incident_json.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "sources/moment.h"

namespace walkdown::inline server {
namespace {

// {"owner": "...", "comment": "...", "for": "2h"}, or "until" and a time in place of "for".
Result<Claim> ClaimIn(Value body, bool lapses, Time now) {
  constexpr std::size_t kLongest = 1000;
  Claim claim{std::string(Trim(body["owner"].Text())), body["comment"].Text(), now};
  if (claim.owner.empty() || claim.owner.size() + claim.comment.size() > kLongest)
    return Failure(ErrorKind::kUsage,
                   fmt::format("expected a name, and with the comment at most {} bytes", kLongest), "owner");
  if (!lapses) return claim;
  if (body["until"]) {
    TRY_ASSIGN(const Time until, ParseMoment("until", body["until"].Text(), now, {}));
    claim.until = until;
    return claim;
  }
  const std::optional<Duration> length = ParseDuration(body["for"].Text());
  if (!length)
    return Failure(ErrorKind::kUsage, "expected a duration such as 2h, or 0s to take it back", "for");
  claim.until += *length;
  return claim;
}

// A misspelt field would otherwise be dropped without a word.
Result<void> CheckFieldsOfOrder(Value body) {
  const std::vector<std::string> known{"owner", "comment", "for", "until", "actual_cause", "actual_part"};
  for (const auto& [name, value] : body.Members()) {
    if (std::ranges::count(known, name) == 0)
      return Failure(ErrorKind::kUsage, "this route takes only " + Join(known, ", "), Excerpt(name));
  }
  return {};
}

// The filters that the store has no index for.
Result<std::function<bool(const Incident&)>> IncidentFilterIn(const Fleet& fleet, const HttpCall& call,
                                                              Time now) {
  std::vector<std::string> owners{"all"};
  std::vector<std::string> causes{"all", std::string(kUnexplained.name())};
  for (const CauseSpec& spec : CatalogueInUse().causes()) {
    causes.emplace_back(spec.id.name());
    if (std::ranges::count(owners, ToString(spec.owner)) == 0) owners.emplace_back(ToString(spec.owner));
  }
  TRY_ASSIGN(const std::string owner, OneOf(call, "owner", owners));
  TRY_ASSIGN(const std::string cause, OneOf(call, "cause", causes));
  TRY_ASSIGN(const Interval window, WindowIn(call, now));
  const std::string host = KeyOfDevice(fleet, WithoutPrefix(call.Query("host"), "host/"));
  const PartId part(call.Query("part"));
  return [=, &fleet](const Incident& incident) {
    return (part.empty() || Concerns(incident, part)) &&
           (host.empty() || KeyOfDevice(fleet, incident.host) == host) &&
           (cause.empty() || incident.cause.name() == cause) &&
           (owner.empty() || ToString(CatalogueInUse()[incident.cause].owner) == owner) &&
           incident.opened <= window.to && incident.resolved.value_or(window.to) >= window.from;
  };
}

}  // namespace

Result<HttpReply> IncidentRoutes::GetIncidents(const HttpCall& call, std::string_view) const {
  constexpr std::int64_t kLastId = std::numeric_limits<std::int64_t>::max();
  const Result<std::string> open = OneOf(call, "state", {"all", "open", "resolved"});
  const Result<std::string> role = OneOf(call, "role", {"root_cause", "warning", "all"});
  if (!open || !role) return std::unexpected(open ? role.error() : open.error());
  const Result<std::int64_t> limit = NumberIn(call, "limit", 100, 1000);
  const Result<std::int64_t> before = NumberIn(call, "before", kLastId, kLastId);
  if (!limit || !before) return std::unexpected(limit ? before.error() : limit.error());
  TRY_ASSIGN(const auto filter, IncidentFilterIn(fleet, call, now()));
  TRY_ASSIGN(
      std::vector<Incident> found,
      incidents.List({*open, *role, WithoutPrefix(call.Query("job"), "job/"), *before, *limit + 1}, filter));
  const bool more = std::ssize(found) > *limit;
  if (more) found.pop_back();
  return HttpReply{
      .body =
          Dump({{"schema", "walkdown.incidents/1"},
                {"incidents",
                 ArrayOf(found, [&](const Incident& one) { return IncidentJson(one, base_url(), now()); })},
                {"next", more ? Json(found.back().id) : Json()}})};
}

Result<HttpReply> IncidentRoutes::GetPrecision(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::vector<Feedback> all, incidents.AllFeedback());
  return CompactJson(call, {{"schema", "walkdown.precision/1"}, {"precision", PrecisionJson(all)}});
}

Result<HttpReply> IncidentRoutes::GetIncident(const HttpCall& call, std::string_view rest) const {
  TRY_ASSIGN(const std::int64_t id, IncidentIdIn(rest));
  TRY_ASSIGN(const std::string format, OneOf(call, "format", {"json", "text", "answer"}));
  TRY_ASSIGN(const Incident incident, incidents.Get(id));
  if (format != "json") {
    TRY_ASSIGN(const Verdict verdict, incidents.VerdictOf(incident));
    return PlainReply(format == "text" ? VerdictText(verdict, false) : AnswerText(verdict));
  }
  Json json{{"schema", "walkdown.incident/1"}};
  json.update(IncidentJson(incident, base_url(), now()));
  const Result<Verdict> verdict = incidents.VerdictOf(incident);
  json["verdict"] = verdict ? VerdictValue(*verdict) : Json();
  json["verdicts"] = VerdictRevisionsJson(incident, base_url());
  return HttpReply{.body = Dump(json)};
}

Result<HttpReply> IncidentRoutes::PostIncidentAction(const HttpCall& call, std::string_view rest) const {
  using enum IncidentChange;
  const std::map<std::string_view, IncidentChange> actions{{"acknowledge", kAcknowledged},
                                                           {"silence", kSilenced},
                                                           {"resolve", kResolvedByHand},
                                                           {"reopen", kReopened},
                                                           {"feedback", kFeedback}};
  const auto found = actions.find(After(rest, "/"));
  if (found == actions.end())
    return Failure(
        ErrorKind::kNotFound,
        "expected /api/v1/incidents/ID/ and then acknowledge, silence, resolve, reopen or feedback");
  const IncidentChange action = found->second;
  TRY_ASSIGN(const std::int64_t id, IncidentIdIn(Before(rest, "/")));
  TRY_ASSIGN(const Tree body, ParseJson(call.body));
  TRY(CheckFieldsOfOrder(body.Root()));
  TRY_ASSIGN(const Claim claim, ClaimIn(body.Root(), action == kAcknowledged || action == kSilenced, now()));
  TRY_ASSIGN(const std::optional<Feedback> feedback, FeedbackIn(body.Root()));
  if (action == kFeedback && !feedback)
    return Failure(ErrorKind::kUsage, "expected a cause, `none` or `other`", "actual_cause");
  const std::string credential = peers.CallerOf(call).name;
  Incident incident;
  // First, since an incident may have resolved by itself a moment ago.
  if (feedback) {
    TRY_ASSIGN(incident, incidents.TakeFeedback(id, *feedback, credential, now()));
  }
  if (action != kFeedback && (!feedback || action != kResolvedByHand || !incident.resolved)) {
    TRY_ASSIGN(incident, incidents.Act(id, action, claim, credential, now()));
  }
  return HttpReply{.body = Dump(IncidentJson(incident, base_url(), now()))};
}

Result<HttpReply> IncidentRoutes::PostMaintenance(const HttpCall& call, std::string_view) const {
  const Time time = now();
  TRY_ASSIGN(const Tree body, ParseJson(call.body));
  const bool leaving = body.Root()["leaving"].Integer() == 1;
  TRY_ASSIGN(const Claim claim, ClaimIn(body.Root(), !leaving, time));
  TRY_ASSIGN(const std::vector<std::string> hosts, ExpandHostList(body.Root()["hosts"].Text()));
  if (hosts.empty()) return Failure(ErrorKind::kUsage, "expected a host list such as node[01-04]", "hosts");
  const Time until = leaving ? time + 30min : claim.until;
  TRY(PlanMaintenance(fleet, state, hosts, {claim.owner, until, leaving}, time));
  log(fmt::format("maintenance of {} until {}, by {} ({})", Excerpt(body.Root()["hosts"].Text()),
                  Rfc3339(until), Excerpt(claim.owner), peers.CallerOf(call).name));
  return HttpReply{
      .body = Dump({{"hosts", ArrayOf(hosts, HostId)}, {"until", Rfc3339(until)}, {"leaving", leaving}})};
}

}  // namespace walkdown::inline server
