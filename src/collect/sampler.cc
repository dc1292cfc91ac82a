#include "collect/sampler.h"

#include <array>

namespace walkdown::inline collect {
namespace {

// A driver may be loaded, or a daemon started, after the agent.
constexpr Duration kRetryAbsent = 30s;

CollectorState StateAfter(const std::optional<Error>& failure) {
  if (!failure) return CollectorState::kOk;
  if (failure->kind == ErrorKind::kNotFound) return CollectorState::kAbsent;
  return failure->kind == ErrorKind::kDenied ? CollectorState::kDenied : CollectorState::kBroken;
}

}  // namespace

Duration SteadyTime() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

std::string_view ToString(CollectorState state) {
  constexpr auto kNames = std::to_array<std::string_view>({"ok", "absent", "denied", "broken"});
  return kNames.at(static_cast<std::size_t>(state));
}

Sampler::Sampler(const std::shared_ptr<const Machine>& machine,
                 std::span<const CollectorInfo* const> collectors,
                 const std::map<std::string, std::string>& checkpoints)
    : machine_(machine) {
  for (const CollectorInfo* const info : collectors) {
    const auto given = machine->config.collectors.find(info->name);
    static const CollectorSettings kUnset;
    const CollectorSettings& settings = given == machine->config.collectors.end() ? kUnset : given->second;
    if (settings.enabled == false) continue;
    const auto checkpoint = checkpoints.find(std::string(info->name));
    const CollectorSetup setup{machine, settings.deadline.value_or(info->deadline),
                               checkpoint == checkpoints.end() ? "" : checkpoint->second};
    slots_.push_back({.info = info});
    runners_.push_back({.collector = info->make(setup),
                        .period = settings.interval.value_or(info->period),
                        .deadline = setup.deadline});
  }
}

void Sampler::Start(Runner& runner, Duration steady) {
  runner.started = steady;
  runner.overdue = false;
  runner.lane.Start(machine_->now(), [collector = runner.collector, node = node_, machine = machine_,
                                      took = runner.took, steady](CollectorOutput& out) {
    if (const Result<void> done = collector->Collect(*node, out); !done) out.gap = done.error();
    *took = machine->steady() - steady;
  });
}

bool Sampler::Accept(Slot& slot, Runner& runner, CollectorOutput collected) {
  slot.state = StateAfter(collected.gap);
  slot.detail = collected.gap ? ToString(*collected.gap) : "";
  slot.took = *runner.took;
  runner.lacking = slot.state == CollectorState::kAbsent && collected.measurements.empty();
  slot.fresh = true;
  const bool changed = collected.facts && *collected.facts != runner.facts;
  if (changed) runner.facts = std::move(*collected.facts);
  slot.collected = std::move(collected);
  return changed;
}

// What it last read is no longer shown, since old readings would pass for health.
void Sampler::NoteDelay(Slot& slot, Runner& runner) {
  const Duration waited = machine_->steady() - runner.started.value_or(0s);
  if (waited <= runner.deadline || std::exchange(runner.overdue, true)) return;
  slot.state = CollectorState::kBroken;
  slot.detail = "it has not answered within " + FormatDuration(runner.deadline);
  slot.collected = {.time = machine_->now()};
  slot.fresh = true;
  if (slot.info->drives_gpus)
    slot.collected.Report(
        "agent", {},
        {.kind = EventKind::kProbeHung,
         .waited = waited,
         .text = "the GPU driver has not answered within " + FormatDuration(runner.deadline)});
}

void Sampler::Merge() {
  const auto merged = std::make_shared<NodeFacts>();
  for (const Runner& runner : runners_) merged->Add(runner.facts);
  // Those that ask about each part should not wait out their period.
  if (merged->nics != node_->nics || merged->gpus.size() != node_->gpus.size()) {
    for (Runner& runner : runners_) {
      if (!runner.lane.busy()) runner.started.reset();
    }
  }
  node_ = merged;
}

void Sampler::Tick(bool all, Duration patience) {
  const Duration steady = machine_->steady();
  const auto until = std::chrono::steady_clock::now() + patience;
  std::vector<bool> started(slots_.size());
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Runner& runner = runners_[i];
    const Slot& slot = slots_[i];

    const Duration period = std::max(runner.period, runner.lacking ? kRetryAbsent : 0s);
    const bool due = !runner.started || ((all || slot.info->watches) &&
                                         steady - *runner.started + machine_->config.interval / 2 >= period);
    started[i] = due && !runner.lane.busy();
    if (started[i]) Start(runner, steady);
  }
  bool changed = false;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    slots_[i].fresh = false;
    if (std::optional<CollectorOutput> collected =
            started[i] ? runners_[i].lane.Finish(until) : runners_[i].lane.Finish()) {
      changed |= Accept(slots_[i], runners_[i], std::move(*collected));
    } else if (runners_[i].lane.busy()) {
      NoteDelay(slots_[i], runners_[i]);
    }
  }
  if (changed) Merge();
}

}  // namespace walkdown::inline collect
