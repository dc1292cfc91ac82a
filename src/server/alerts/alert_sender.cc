#include "server/alerts/alert_sender.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "report/json_values.h"
#include "report/plain_message.h"
#include "server/incident_json.h"
#include "store/stored_json.h"

/// @formats Alerts
/// - Alertmanager gets one alert named `WalkdownIncident` for each incident, again every minute. Its labels
///   are `incident`, `severity`, `cause`, `owner`, `part`, `host`, `job` and `ci_run`. Its annotations are
///   `summary`, `action`, `confidence`, `drain`, `acknowledged_by`, `link` and `profiles`. A silence ends the
///   alert until it lapses. A revised cause or part ends it, and starts another with the same `incident`.
/// - A webhook gets `{"schema": "walkdown.alert/1", "event": "opened", "text": "...", "incident": {...}}`
///   with [the incident](api.md#incident), and later `updated` and `resolved`. While an incident is silenced,
///   only `resolved` is sent.
/// - A message that is refused with 400, 413 or 422 is sent again each minute, and holds up no other.
/// - A job's name and words are plain text in every field, as in a ticket. `<!channel>` becomes `‹!channel›`,
///   `@ops` becomes `[@]ops`, `https://x.com` becomes `https[:]//x[.]com`, and a control character becomes
///   `\xNN`.

namespace walkdown::inline server {
namespace {

// Alertmanager forgets its alerts when it restarts, and ends one that is not sent again in time.
constexpr Duration kRepeat = 1min;
constexpr Duration kAlertLasts = 10min;

auto ToldFields(auto& told) {
  return [&](const auto& field) {
    field("revision", told.revision);
    field("labels", told.labels);
  };
}

void MakePlain(Json& value, std::string (*plain)(std::string_view)) {
  if (value.is_string()) value = plain(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& item : value) MakePlain(item, plain);
}

// A receiver's template may put any field into a chat.
Json PlainIncident(const Incident& incident, const std::string& base_url, Time now) {
  Json about = IncidentJson(incident, base_url, now);
  for (const auto& [key, value] : about.items()) {
    const bool from_operator = key == "url" || key == "profiles" || key == "action" ||
                               key == "acknowledged" || key == "silenced" || key == "feedback";
    if (!from_operator) MakePlain(value, key == "summary" || key == "history" ? PlainMessage : PlainName);
  }
  return about;
}

// Two receivers may share a URL, and differ in what they take.
std::string DeliveryKeyOf(const Receiver& receiver) {
  const std::string name = receiver.http.url + Join(receiver.owners, " ") + Join(receiver.causes, " ");
  return fmt::format("{:016x}/", XXH3_64bits(std::to_address(name.begin()), name.size()));
}

std::size_t PathAt(const std::string& url) {
  return std::min(url.size(), url.find_first_of("/?", url.find("://") + 3));
}

}  // namespace

AlertSender::AlertSender(Receiver receiver, HttpSend send, Monitor& monitor, Counters& counters, Log log)
    : receiver_(std::move(receiver)),
      send_(std::move(send)),
      monitor_(monitor),
      counters_(counters),
      log_(std::move(log)),
      key_(DeliveryKeyOf(receiver_)) {}

HttpSettings AlertSender::ClientOf(const Receiver& receiver) {
  HttpSettings settings = receiver.http;
  settings.url.resize(PathAt(settings.url));
  settings.largest_answer = std::size_t{1} << 20U;
  return settings;
}

Result<void> AlertSender::Load() {
  TRY_ASSIGN(const std::vector<Document> documents, monitor_.stores.state.Starting("delivery", key_));
  std::map<std::int64_t, Told> told;
  for (const Document& document : documents) {
    TRY(FromDocument(document.body, ToldFields(told[document.rank])));
  }
  // Nothing may be older than what the last leader told.
  TRY(monitor_.incidents.CatchUp());
  told_ = std::move(told);
  return {};
}

void AlertSender::Remember(std::int64_t id, const std::optional<Told>& told) {
  const auto known = told_->find(id);
  const bool same = told && known != told_->end() && known->second.revision == told->revision &&
                    known->second.labels == told->labels;
  if (told) {
    (*told_)[id] = *told;
  } else {
    told_->erase(id);
  }
  // If this fails, the worst is a second message after a restart.
  if (!same)
    std::ignore = monitor_.stores.state.Put({.kind = "delivery",
                                             .key = key_ + std::to_string(id),
                                             .rank = id,
                                             .body = told ? ToDocument(ToldFields(*told)) : ""});
}

Result<void> AlertSender::Post(const std::string& suffix, std::string body) {
  std::string path = receiver_.http.url.substr(PathAt(receiver_.http.url));
  if (!suffix.empty() && path.ends_with('/')) path.pop_back();
  if (!path.ends_with(suffix)) path += suffix;
  TRY_ASSIGN(const HttpResponse response, send_({.path = path,
                                                 .post = true,
                                                 .body = std::move(body),
                                                 .headers = {"Content-Type: application/json", "Expect:"}}));
  const bool about_the_message = response.status == 400 || response.status == 413 || response.status == 422;
  if (response.status >= 300)
    return Failure(about_the_message ? ErrorKind::kMalformed : ErrorKind::kUnreadable,
                   fmt::format("it answered {}: {}", response.status, Excerpt(response.body, 200)));
  ++counters_.sent;
  return {};
}

Result<void> AlertSender::Alert(const Incident& incident, bool wanted, const std::string& base_url, Time now,
                                Time wall) {
  const auto known = told_->find(incident.id);
  const Told before = known == told_->end() ? Told{} : known->second;
  AlertLabels labels;
  if (wanted && !incident.resolved) {
    labels = {{"alertname", "WalkdownIncident"},
              {"incident", std::to_string(incident.id)},
              {"severity", incident.root_cause ? "critical" : "warning"},
              {"cause", std::string(incident.cause.name())},
              {"owner", std::string(ToString(CatalogueInUse()[incident.cause].owner))},
              {"part", incident.part.text()},
              {"host", incident.host},
              {"job", incident.job},
              {"ci_run", incident.ci_run}};
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    for (auto& [name, value] : labels) value = PlainName(value);
  }
  if (labels == before.labels &&
      (labels.empty() || (before.revision == incident.revision && wall - before.at < kRepeat)))
    return {};
  const Json about = PlainIncident(incident, base_url, now);
  Json annotations{{"summary", about["summary"]},
                   {"action", about["action"]},
                   {"confidence", ToString(incident.confidence)},
                   {"link", about["url"]}};
  if (incident.acknowledged.HoldsAt(now)) annotations["acknowledged_by"] = incident.acknowledged.owner;
  if (!incident.job.empty()) annotations["profiles"] = about["profiles"];
  if (!incident.drain.empty()) annotations["drain"] = PlainName(Join(incident.drain, ","));
  const auto alert = [&](const AlertLabels& named, Time ends) {
    return Json{{"labels", named},
                {"annotations", annotations},
                {"startsAt", Rfc3339(std::min(incident.opened, wall))},
                {"endsAt", Rfc3339(ends)},
                {"generatorURL", about["url"]}};
  };
  Json alerts = Json::array();
  // An alert is its labels, so a revised incident ends one and starts another.
  if (!before.labels.empty() && before.labels != labels) alerts.push_back(alert(before.labels, wall));
  if (!labels.empty()) alerts.push_back(alert(labels, wall + kAlertLasts));
  TRY(Post("/api/v2/alerts", Dump(alerts)));
  Remember(incident.id, labels.empty() ? std::nullopt : std::optional(Told{incident.revision, labels, wall}));
  return {};
}

Result<void> AlertSender::Call(const Incident& incident, bool wanted, const std::string& base_url, Time now) {
  const auto known = told_->find(incident.id);
  const bool first = known == told_->end();
  if (!first && known->second.revision == incident.revision) return {};
  // Whoever heard that it opened hears that it resolved, silenced or not.
  if (incident.resolved ? first && (!wanted || now - *incident.resolved > 1h) : !wanted) return {};
  const char* const change = first ? "opened" : "updated";
  const Json body{{"schema", "walkdown.alert/1"},
                  {"event", incident.resolved ? "resolved" : change},
                  {"text", fmt::format("{}{} {}/incidents/{}", incident.resolved ? "Resolved: " : "",
                                       PlainMessage(incident.summary), base_url, incident.id)},
                  {"incident", PlainIncident(incident, base_url, now)}};
  TRY(Post({}, Dump(body)));
  Remember(incident.id, Told{incident.revision});
  return {};
}

Result<void> AlertSender::Tell(const Incident& incident, bool wanted, const std::string& base_url, Time now,
                               Time wall) {
  const auto refused = refused_until_.find(incident.id);
  if (refused != refused_until_.end() && wall < refused->second) return {};
  const Result<void> done = receiver_.kind == ReceiverKind::kAlertmanager
                                ? Alert(incident, wanted, base_url, now, wall)
                                : Call(incident, wanted, base_url, now);
  if (done || done.error().kind != ErrorKind::kMalformed) return done;
  // A message that the receiver will not have must not hold up the others.
  ++counters_.failed;
  if (refused_until_.insert_or_assign(incident.id, wall + kRepeat).second)
    log_(fmt::format("{} refused incident {}, which is sent again each minute: {}",
                     HostIn(receiver_.http.url), incident.id, done.error().message));
  return {};
}

void AlertSender::Deliver(const std::string& base_url, Time now, Time wall) {
  const std::optional<std::int64_t> term = monitor_.stores.Term();
  if (!term || wall < retry_at_) return;
  if (std::exchange(term_, term) != term) told_.reset();
  Result<void> done = told_ ? Result<void>() : Load();
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  std::set<std::int64_t> recent;
  for (const Incident& incident : monitor_.incidents.Recent()) {
    if (monitor_.stores.Term() != term) return;
    recent.insert(incident.id);
    const bool asked_for =
        incident.IsUnexplained() ? config->alert_on_unexplained : config->alert_on_warnings;
    const bool is_theirs =
        receiver_.Takes(ToString(CatalogueInUse()[incident.cause].owner), incident.cause.name());
    // Whoever heard of it under another cause hears that it has changed.
    const bool has_heard =
        done && receiver_.kind != ReceiverKind::kAlertmanager && told_->contains(incident.id);
    const bool wanted = (incident.root_cause || asked_for) && (is_theirs || has_heard) &&
                        !incident.silenced.HoldsAt(now) && !incident.IsFromOldData();
    if (done) done = Tell(incident, wanted, base_url, now, wall);
  }
  if (done) {
    pause_ = {};
    std::erase_if(refused_until_, [&](const auto& refused) { return !recent.contains(refused.first); });
    for (const auto& [id, told] : std::map(*told_)) {
      if (!recent.contains(id)) Remember(id, std::nullopt);
    }
    return;
  }
  ++counters_.failed;
  if (pause_ == 0s)
    log_(fmt::format("cannot notify {}, and will keep trying: {}", HostIn(receiver_.http.url),
                     done.error().message));
  pause_ = std::clamp<Duration>(2 * pause_, 1s, 30s);
  retry_at_ = wall + pause_;
}

}  // namespace walkdown::inline server
