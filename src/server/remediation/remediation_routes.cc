#include <fmt/format.h>

#include "base/text.h"
#include "formats/tree.h"
#include "live/intake/own_host.h"
#include "live/intake/series_meaning.h"
#include "remediate/documents.h"
#include "server/cluster/peers.h"
#include "server/remediation/remediation.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"

namespace walkdown::inline server {
namespace {

Json StatusJson(const RemediationRoutes& routes) {
  const RemediationStatus status = routes.remediation.remediator().Status();
  const bool dry = status.arming.stage == Stage::kDryRun;
  const Book& book = status.books.at(dry ? 1 : 0);
  const std::shared_ptr<const ServerConfig> config = routes.settings.Get();
  const std::array<Json, 4> schedulers{Json(), "kubernetes", "slurm", "both"};
  const auto limits = [](const Headroom& room) {
    return Json{{"out_of_service", room.out},
                {"cap", room.cap},
                {"taken_lately", room.lately},
                {"rate_limit", room.rate},
                {"utilisation", room.Utilisation()}};
  };
  return {{"schema", "walkdown.remediation/1"},
          {"stage", ToString(status.arming.stage)},
          {"armed_by", TextOrNull(status.arming.owner)},
          {"armed_at", TimeJson(status.arming.since)},
          {"scheduler", schedulers.at(static_cast<std::size_t>(config->remediation.scheduler.kind))},
          {"paused", TextOrNull(status.trouble.empty() ? status.shortfall : status.trouble)},
          {"coverage",
           {{"expected", status.expected},
            {"covered", status.covered},
            {"threshold", config->remediation.coverage}}},
          {"breaker",
           {{"tripped", TimeJson(book.tripped)},
            {"why", TextOrNull(book.tripped_why)},
            {"cannot_reset", TextOrNull(status.reset_fails)},
            {"trips", book.trips},
            {"limits", status.headroom ? limits(*status.headroom) : Json()}}},
          {"funnel", FunnelJson(book.funnel)},
          {"mttr_seconds", MttrJson(book.repair_times)},
          {"plans", ArrayOf(status.plans, PlanJson)},
          {"abandoned", ArrayOf(status.abandoned, PlanJson)}};
}

// {"owner": "...", "comment": "..."}
Result<Order> OrderIn(Value body, std::string_view verb) {
  constexpr std::size_t kLongest = 1000;
  Order order{.verb = std::string(verb),
              .owner = Printable(Trim(body["owner"].Text())),
              .comment = Printable(body["comment"].Text()),
              .deed = body["deed"].Text()};
  if (!order.owner.empty() && order.owner.size() + order.comment.size() <= kLongest) return order;
  return Failure(ErrorKind::kUsage,
                 fmt::format("expected a name, and with the comment at most {} bytes", kLongest), "owner");
}

Result<void> Carry(const RemediationRoutes& routes, const Caller& caller, Value body, std::string_view what) {
  Remediator& remediator = routes.remediation.remediator();
  const std::shared_ptr<const ServerConfig> config = routes.settings.Get();
  const bool of_plan = what.starts_with("plans/");
  const std::string_view verb = of_plan ? After(After(what, "/"), "/") : what;
  const std::int64_t id = of_plan ? ParseInt64(Before(After(what, "/"), "/")).value_or(0) : 0;
  const std::set<std::string_view> verbs =
      of_plan ? std::set<std::string_view>{"approve", "retry", "return", "cancel"}
              : std::set<std::string_view>{"arm", "reset-breaker"};
  if (!verbs.contains(verb) || (of_plan && id <= 0))
    return Failure(ErrorKind::kNotFound,
                   "expected arm, reset-breaker, or plans/ID/ and then approve, retry, return or cancel");
  TRY_ASSIGN(Order order, OrderIn(body, verb));
  order.plan = id;
  order.credential = caller.name;
  if (verb != "arm") return remediator.Obey(order, config->remediation);
  const auto* const stage = std::ranges::find(kStageNames, body["stage"].Text());
  if (stage == kStageNames.end())
    return Failure(ErrorKind::kUsage, fmt::format("expected one of {}", fmt::join(kStageNames, ", ")),
                   "stage");
  return remediator.Arm(static_cast<Stage>(stage - kStageNames.begin()), order, config->remediation);
}

}  // namespace

Result<HttpReply> RemediationRoutes::GetRemediation(const HttpCall& call, std::string_view) const {
  return CompactJson(call, StatusJson(*this));
}

Result<HttpReply> RemediationRoutes::GetPlans(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::int64_t limit, NumberIn(call, "limit", 100, 10000));
  Ledger& ledger = remediation.ledger;
  Result<std::vector<Plan>> plans = ledger.OpenPlans();
  TRY_ASSIGN(const std::vector<Plan> ended, plans ? ledger.EndedPlans({}, limit) : plans);
  plans->insert(plans->end(), ended.begin(), ended.end());
  return CompactJson(call,
                     {{"schema", "walkdown.remediation-plans/1"}, {"plans", ArrayOf(*plans, PlanJson)}});
}

Result<HttpReply> RemediationRoutes::GetRemediationHistory(const HttpCall& call, std::string_view) const {
  const Result<std::int64_t> limit = NumberIn(call, "limit", 100, 10000);
  const Result<std::int64_t> id = NumberIn(call, "plan", 1, std::numeric_limits<std::int64_t>::max());
  if (!limit || !id) return std::unexpected(limit ? id.error() : limit.error());
  Ledger& ledger = remediation.ledger;
  const std::optional<std::int64_t> plan = call.Query("plan").empty() ? std::nullopt : std::optional(*id);
  TRY(plan ? ledger.ReadPlan(*plan) : Plan());
  TRY_ASSIGN(const std::vector<LedgerEntry> entries, ledger.History(plan, {}, *limit));
  return CompactJson(
      call, {{"schema", "walkdown.remediation-history/1"}, {"entries", ArrayOf(entries, EntryJson)}});
}

Result<HttpReply> RemediationRoutes::GetRemediationReport(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string mode, OneOf(call, "mode", {"dry-run", "armed"}));
  TRY_ASSIGN(const Interval window, WindowIn(call, now()));
  const Time since = call.Query("from").empty() ? now() - std::chrono::weeks(2) : window.from;
  TRY_ASSIGN(const Json report, RemediationReport(remediation.ledger, mode == "dry-run", since));
  return CompactJson(call, report);
}

Result<HttpReply> RemediationRoutes::PostOrder(const HttpCall& call, std::string_view rest) const {
  TRY_ASSIGN(const Tree body, ParseJson(call.body));
  TRY(Carry(*this, peers.CallerOf(call), body.Root(), rest));
  return CompactJson(call, StatusJson(*this));
}

Result<HttpReply> RemediationRoutes::PostHealthEvents(const HttpCall& call, std::string_view) const {
  const std::string type = call.Header("content-type");
  TRY_ASSIGN(const std::vector<HealthEvent> events, ContainsAny(type, {"protobuf", "grpc"})
                                                        ? DecodeHealthEvents(call.body)
                                                        : HealthEventsFromJson(call.body));
  const std::string own = peers.CallerOf(call).host;
  for (const HealthEvent& event : events) {
    if (!own.empty() && DeviceKey(event.node) != own)
      return Failure(ErrorKind::kDenied, OnlyFor(own, event.node));
  }
  TRY(remediation.board.Post(events, now()));
  return HttpReply{.status = 204};
}

}  // namespace walkdown::inline server
