#include "agent/agent.h"

#include <fmt/format.h>

#include <algorithm>

#include "export/labels/identity_series.h"

namespace walkdown::inline agent {
namespace {

constexpr Family kState{"walkdown_collector_state",
                        "One for the state that the collector is in: ok, absent, denied or broken"};
constexpr Family kTook{"walkdown_collector_duration_seconds", "How long its last pass took"};

constexpr Duration kFirstPatience = 2s;
constexpr Duration kStuck = 30s;

bool IsFailing(CollectorState state) {
  return state == CollectorState::kDenied || state == CollectorState::kBroken;
}

}  // namespace

Agent::Agent(std::shared_ptr<const Machine> machine, std::span<const CollectorInfo* const> collectors,
             std::unique_ptr<Outbox> outbox, Log log)
    : machine_(std::move(machine)),
      log_(std::move(log)),
      outbox_(std::move(outbox)),
      sampler_(machine_, collectors, outbox_ ? outbox_->checkpoints() : Checkpoints()),
      pace_(machine_->config, machine_->steady()),
      cost_(machine_->config.prices),
      push_(machine_->config.push_interval - machine_->config.interval / 2),
      shown_(sampler_.slots().size() + 1) {
  for (const Sampler::Slot& slot : sampler_.slots())
    collector_labels_.push_back(host_.With("collector", slot.info->name));
  if (!machine_->config.cardinality.Reduces()) return;
  reducer_.emplace(machine_->config.cardinality);
  plain_ = std::make_shared<Enricher>(machine_->config.hostname, false, std::make_shared<NodeFacts>());
}

Result<std::unique_ptr<Agent>> Agent::Start(Machine machine, std::span<const CollectorInfo* const> collectors,
                                            const Log& log) {
  TRY_ASSIGN(std::unique_ptr<Outbox> outbox, machine.config.push.empty()
                                                 ? std::unique_ptr<Outbox>()
                                                 : Outbox::Start(machine.config, machine.now, log));
  auto agent = std::make_unique<Agent>(std::make_shared<Machine>(std::move(machine)), collectors,
                                       std::move(outbox), log);
  // The first pass finds the parts, about which the second asks.
  agent->Sample(true, kFirstPatience);
  agent->Tick(kFirstPatience);
  return agent;
}

void Agent::Publish(std::size_t collector, std::string_view name, CollectorOutput& collected) {
  if (outbox_) outbox_->Add(collector, name, collected, enricher_);
  collected.records.clear();
  if (reducer_) {
    reducer_->Add(collector, collected, enricher_, machine_->steady());
    return;
  }
  Measurements shown = std::make_shared<std::vector<Measurement>>(std::move(collected.measurements));

  const std::scoped_lock lock(mutex_);
  shown_[collector].swap(shown);
}

void Agent::PublishReduced(bool all) {
  std::optional<CollectorOutput> reduced =
      reducer_ ? reducer_->Take(machine_->now(), machine_->steady(), all, log_) : std::nullopt;
  if (!reduced) return;
  if (outbox_) outbox_->AddReduced(*reduced, plain_);
  Measurements shown = std::make_shared<std::vector<Measurement>>(std::move(reduced->measurements));
  const std::scoped_lock lock(mutex_);
  shown_.front().swap(shown);
}

bool Agent::NoteReports() {
  std::vector<CollectorReport> reports;
  bool changed = false;
  for (const Sampler::Slot& slot : sampler_.slots()) {
    if (!slot.state) continue;
    reports.push_back({slot.info->name, *slot.state, slot.detail});
    const auto before = std::ranges::find(reports_, slot.info->name, &CollectorReport::name);
    const CollectorState was = before == reports_.end() ? CollectorState::kOk : before->state;
    if (was == *slot.state || (!IsFailing(was) && !IsFailing(*slot.state))) continue;
    log_(fmt::format("collector {} is {}{}{}", slot.info->name, ToString(*slot.state),
                     slot.detail.empty() ? "" : ": ", slot.detail));
    changed = true;
  }
  const std::scoped_lock lock(mutex_);
  reports_ = std::move(reports);
  ticked_ = machine_->steady();
  return changed;
}

CollectorOutput Agent::OwnOutput(bool reports_changed) {
  CollectorOutput own{.time = machine_->now(), .measurements = identity_};
  gpu_health_.AddTo(*node_, own);
  cost_.AddTo(*node_, own);
  own.Add(Signal::kSampleInterval, host_, Seconds(pace_.interval()));
  for (std::size_t i = 0; i < collector_labels_.size(); ++i) {
    const Sampler::Slot& slot = sampler_.slots()[i];
    if (!slot.state) continue;
    for (const CollectorState state :
         {CollectorState::kOk, CollectorState::kAbsent, CollectorState::kDenied, CollectorState::kBroken})
      own.Add(kState, collector_labels_[i].With("state", ToString(state)), slot.state == state ? 1 : 0);
    if (slot.state != CollectorState::kAbsent) own.Add(kTook, collector_labels_[i], Seconds(slot.took));
  }
  if (outbox_) outbox_->Describe(own);
  if (reducer_) reducer_->Describe(own);
  if (reports_changed) repeat_reports_.Hasten();
  if (!repeat_reports_.IsDue(machine_->steady())) return own;
  // So that `doctor` can say why a layer is missing.
  SourceReport report{.path = "collectors", .formats = {"agent"}};
  for (const auto& [name, state, detail] : reports_) {
    if (IsFailing(state))
      report.problems.push_back({0, fmt::format("{} is {}: {}", name, ToString(state), detail)});
  }
  report.status = report.problems.empty() ? SourceStatus::kRead : SourceStatus::kPartial;
  own.records.push_back({.report = std::move(report), .refs = {{}}, .ref_lines = {0}});
  return own;
}

void Agent::Sample(bool all, Duration patience) {
  const Duration steady = machine_->steady();
  sampler_.Tick(all, patience);
  const bool node_changed = std::exchange(node_, sampler_.node()) != sampler_.node();
  if (node_changed) {
    identity_ = IdentitySeries(*node_);
    const auto enricher = std::make_shared<Enricher>(machine_->config.hostname, machine_->is_switch(), node_);
    const std::scoped_lock lock(mutex_);
    enricher_ = enricher;
  }
  for (std::size_t i = 0; i < sampler_.slots().size(); ++i) {
    Sampler::Slot& slot = sampler_.slots()[i];
    if (!slot.fresh) continue;
    if (pace_.Observe(slot.collected, steady) && outbox_) {
      push_.Hasten();
      outbox_->SendDetail(machine_->now());
    }
    gpu_health_.Observe(slot.collected, *node_);
    cost_.Observe(slot.collected);
    Publish(i, slot.info->name, slot.collected);
  }
  const Duration promised = pace_.interval();
  pace_.Finish(*node_, all, steady);
  const bool reports_changed = NoteReports();
  if (!all && !node_changed && !reports_changed && promised == pace_.interval()) return;
  CollectorOutput own = OwnOutput(reports_changed);
  Publish(sampler_.slots().size(), "agent", own);
}

void Agent::Tick(Duration patience) {
  const Duration steady = machine_->steady();
  const bool all = pace_.IsDue(steady);
  Sample(all, patience);
  if (all) PublishReduced(false);
  if (outbox_ && push_.IsDue(steady)) outbox_->Seal(machine_->now());
}

bool Agent::Stop(std::chrono::steady_clock::time_point until) {
  if (!outbox_) return true;
  Sample(true, std::min<Duration>(machine_->config.grace / 4, 1s));
  PublishReduced(true);
  outbox_->SendDetail(machine_->now());
  outbox_->Seal(machine_->now());
  return outbox_->Flush(until);
}

std::string Agent::Page() {
  std::unique_lock lock(mutex_);
  const std::vector<Measurements> shown = shown_;
  const SharedEnricher enricher = reducer_ ? plain_ : enricher_;
  lock.unlock();
  const Measurement clock{FamilyOf(Signal::kWallClock), LabelSet(),
                          Seconds(machine_->now().time_since_epoch())};
  std::vector<const Measurement*> measurements{&clock};
  for (const Measurements& some : shown) {
    if (!some) continue;
    for (const Measurement& measurement : *some) measurements.push_back(&measurement);
  }
  const std::scoped_lock page_lock(page_mutex_);
  return page_.Render(std::move(measurements), enricher);
}

Agent::Health Agent::health() const {
  Health health{.troubles = outbox_ ? outbox_->Troubles() : std::vector<std::string>()};
  const std::scoped_lock lock(mutex_);
  health.sampling = machine_->steady() - ticked_ < kStuck + 2 * machine_->config.interval;
  health.collectors = reports_;
  return health;
}

SharedEnricher Agent::enricher() const {
  const std::scoped_lock lock(mutex_);
  return enricher_;
}

}  // namespace walkdown::inline agent
