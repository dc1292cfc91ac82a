#include "server/remediation/remediation.h"

#include <fmt/format.h>

#include "live/fleet/maintenance.h"
#include "report/json.h"
#include "report/ticket.h"

/// @metrics Remediation's metrics
/// All start with `walkdown_remediation_`, and most have a `mode` of `dry-run` or `armed`. The names in
/// brackets are the nearest in NVSentinel.
///
/// - `faults_total` counts the faults that reached each `step`. A drop between two steps is faults that
///   stopped there, and `outcomes_total` says why. The steps are `received`
///   (`fault_quarantine_events_received_total`), `processed`
///   (`fault_quarantine_events_successfully_processed_total`), `cordoned`
///   (`fault_quarantine_cordons_applied_total`, `fault_quarantine_nodes_quarantined_total`), `drained`
///   (`node_drainer_events_processed_total`), `remediated` (`fault_remediation_events_processed_total`) and
///   `returned` (`fault_quarantine_nodes_unquarantined_total`). The last leaves out those that a person
///   returned.
/// - `backlog` (`fault_quarantine_event_backlog_count`) counts published faults that are not yet cordoned.
/// - `quarantined_nodes` (`fault_quarantine_current_quarantined_nodes`) counts the nodes that are held.
/// - `breaker_tripped` (`fault_quarantine_breaker_state`) and `breaker_trips_total` show the breaker.
///   `breaker_utilization_ratio` (`fault_quarantine_breaker_utilization`) is of the fleet's cap or its rate
///   limit, whichever is nearer.
/// - `recovery_seconds_total` divided by `recoveries_total` is the MTTR, from detection to service
///   (`fault_quarantine_node_remediation_duration_seconds`, `janitor_action_mttr_seconds`). Their `class` is
///   xid, ecc, thermal, fabric or other.
/// - `stage`, `paused` and `plans_needing_a_person` show the pipeline itself.

namespace walkdown::inline server {
namespace {

// Samples that have aged out are no reason to leave a node broken, but a store that cannot be read is.
Result<std::map<std::string, std::string>> EvidenceOf(const EvidenceReader& reader, const Plan& plan,
                                                      Time now) {
  const auto own =
      std::ranges::max_element(plan.faults, {}, [](const NodeFault& fault) { return fault.incident != 0; });
  const Inquiry inquiry =
      own->incident == 0
          ? Inquiry{.host = plan.host(), .window = {own->onset - 30min, std::min(own->onset + 30min, now)}}
          : Inquiry{.incident = own->incident};
  std::map<std::string, std::string> files;
  Result<std::string> bundle = reader.Bundle(inquiry);
  if (!bundle && bundle.error().kind != ErrorKind::kNotFound) TRY(bundle);
  if (bundle) files["bundle.tar.gz"] = std::move(*bundle);
  // Our own diagnosis may see nothing of what another monitor reports.
  if (own->incident == 0) return files;
  const auto report = reader.Report(inquiry);
  if (!report && report.error().kind == ErrorKind::kNotFound) return files;
  TRY(report);
  files["verdict.json"] = VerdictJson(report->first);
  files["ticket.md"] = TicketMarkdown(report->first, report->second);
  return files;
}

void AddBook(const Book& book, const std::vector<Plan>& plans, bool dry_run, std::vector<Metric>& metrics) {
  const auto add = [&](std::string_view name, std::string_view help, auto value, std::string_view label = {},
                       std::string_view word = {}) {
    metrics.push_back({name, help, static_cast<double>(value), {{"mode", dry_run ? "dry-run" : "armed"}}});
    if (!label.empty()) metrics.back().labels.emplace_back(label, word);
  };
  for (std::size_t i = 0; i < book.funnel.size(); ++i)
    add("walkdown_remediation_faults_total", "Faults that reached a step of the funnel", book.funnel.at(i),
        "step", kMilestoneNames.at(i));
  for (const auto& [outcome, count] : book.outcomes)
    add("walkdown_remediation_outcomes_total", "Faults whose plan has ended", count, "outcome", outcome);
  for (const std::string_view name : kFaultClasses) {
    const auto found = book.repair_times.find(std::string(name));
    const RepairTimes times = found == book.repair_times.end() ? RepairTimes() : found->second;
    add("walkdown_remediation_recoveries_total", "Faults whose node is back in service", times.count, "class",
        name);
    add("walkdown_remediation_recovery_seconds_total", "Their time from detection to service", times.seconds,
        "class", name);
  }
  std::int64_t backlog = 0;
  std::int64_t held = 0;
  std::int64_t for_people = 0;
  for (const Plan& plan : plans) {
    if (plan.dry_run != dry_run) continue;
    if (plan.reached > Milestone::kDetected && !plan.cordoned) backlog += std::ssize(plan.faults);
    if (plan.cordoned) ++held;
    if (plan.phase == Phase::kEscalated || (!plan.awaits.empty() && plan.approved_until == Time()))
      ++for_people;
  }
  add("walkdown_remediation_backlog", "Published faults whose node is not yet cordoned", backlog);
  add("walkdown_remediation_quarantined_nodes", "Nodes that plans hold out of service", held);
  add("walkdown_remediation_plans_needing_a_person", "Plans that are escalated or need approval", for_people);
  add("walkdown_remediation_breaker_tripped", "Whether the breaker is tripped", book.tripped.has_value());
  add("walkdown_remediation_breaker_trips_total", "Times that it tripped", book.trips);
}

}  // namespace

Remediation::Remediation(Monitor& monitor, Clock now, Log log)
    : board(ledger),
      monitor_(monitor),
      now_(std::move(now)),
      log_(std::move(log)),
      fault_source_(monitor, board, now_) {}

Result<void> Remediation::Open(const EvidenceReader& reader, std::unique_ptr<Scheduler> scheduler,
                               bool fsync) {
  const std::string data = monitor_.settings.Get()->data;
  const std::optional<ClusterConfig> cluster = monitor_.settings.Get()->cluster;
  scheduler_ = cluster && scheduler ? Fenced(std::move(scheduler), ledger) : std::move(scheduler);
  repair_runner_.emplace(
      data + "/remediation",
      HookRepairRunner::Aids{[this, &reader](const Plan& plan) { return EvidenceOf(reader, plan, now_()); },
                             [this](const Plan& plan, Time until) { fault_source_.Excuse(plan, until); }});
  RepairRunner& repair_runner =
      cluster ? static_cast<RepairRunner&>(fenced_.emplace(*repair_runner_, ledger, now_)) : *repair_runner_;
  remediator_.emplace(ledger, fault_source_, scheduler_.get(), repair_runner, now_, log_);
  if (cluster) return ledger.Connect({cluster->postgres, cluster->name + "_remediation"});
  Result<void> opened = ledger.Open(data + "/remediation.db", fsync);
  if (opened) opened = board.Load();
  return opened ? remediator_->Load() : opened;
}

Result<void> Remediation::Lead() {
  const std::scoped_lock lock(term_mutex_);
  const std::optional<std::int64_t> term = monitor_.stores.Term();
  if (!term) return Failure(ErrorKind::kUnavailable, "no server leads at the moment");
  if (term == term_.load()) return {};
  Result<void> done = remediator_->TakeOver(*term);
  if (done) done = board.Load();
  if (done) term_ = *term;
  return done;
}

void Remediation::NoteCordoned() {
  const Result<std::vector<Plan>> plans = ledger.OpenPlans();
  if (!plans) return;
  std::set<std::string> cordoned;
  for (const Plan& plan : *plans) {
    if (!plan.dry_run && plan.Holds()) cordoned.insert(plan.host());
  }
  NoteCordonedHosts(monitor_.fleet, std::move(cordoned));
}

void Remediation::Round(const std::function<bool()>& go_on) {
  NoteCordoned();
  if (!monitor_.stores.Term()) return;
  // An incident that someone has just silenced on another server must not be acted on.
  Result<void> ready = Lead();
  if (ready) ready = monitor_.incidents.CatchUp();
  monitor_.Complain("run remediation", ready, now_());
  if (!ready) return;
  remediator_->Round(monitor_.settings.Get()->remediation,
                     [&] { return monitor_.stores.Term() == term_.load() && go_on(); });
  NoteCordoned();
  if (std::chrono::abs(now_() - aged_) >= 1h) Age();
}

void Remediation::Age() {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  const Duration memory = config->remediation.memory;
  aged_ = now_();
  const Time now = std::min(aged_, monitor_.stores.clock.Ageing());
  Result<void> done = board.Age(now - memory);
  if (done) done = ledger.Age(now - std::max(config->store.retention, 2 * memory));
  if (!done) log_("cannot age the remediation ledger: " + ToString(done.error()));
  repair_runner_->KeepOnly([&](std::int64_t id) {
    const Result<Plan> plan = ledger.ReadPlan(id);
    return !plan || plan->phase != Phase::kEnded || plan->since > now - memory;
  });
}

void Remediation::AddMetrics(std::vector<Metric>& metrics) {
  if (monitor_.stores.Term() != term_.load()) return;
  const RemediationStatus status = remediator_->Status();
  const bool dry = status.arming.stage == Stage::kDryRun;
  AddBook(status.books[0], status.plans, false, metrics);
  AddBook(status.books[1], status.plans, true, metrics);
  metrics.push_back({"walkdown_remediation_stage", "0 dry run, 1 cordon, 2 drain, 3 repair",
                     static_cast<double>(status.arming.stage)});
  metrics.push_back({"walkdown_remediation_paused",
                     "Whether coverage is too low, or the scheduler or the ledger fails",
                     status.shortfall.empty() && status.trouble.empty() ? 0.0 : 1.0});
  if (status.headroom)
    metrics.push_back({"walkdown_remediation_breaker_utilization_ratio",
                       "How near the fleet is to its cap or its rate limit",
                       status.headroom->Utilisation(),
                       {{"mode", dry ? "dry-run" : "armed"}}});
}

Result<std::unique_ptr<Scheduler>> ConnectScheduler(const SchedulerSettings& settings) {
  if (settings.kind == SchedulerSettings::Kind::kBoth) {
    TRY_ASSIGN(std::unique_ptr<Scheduler> kubernetes, ConnectKubernetes(settings));
    return BothSchedulers(std::move(kubernetes), ConnectSlurm(settings));
  }
  if (settings.kind == SchedulerSettings::Kind::kKubernetes) return ConnectKubernetes(settings);
  return settings.kind == SchedulerSettings::Kind::kSlurm ? ConnectSlurm(settings) : nullptr;
}

}  // namespace walkdown::inline server
