// From a published fault to an empty node.
#include <fmt/format.h>

#include "base/text.h"
#include "remediate/plan_executor.h"

/// @rules Which repair is tried first
/// - `gpu.memory`, `nvlink.degraded` and `nvlink.down` get a `reset`.
/// - `gpu.lost`, `gpu.driver`, `nvswitch.error`, `pcie.degraded` and `nic.pause_storm` get a `reboot`.
/// - Any other cause, such as heat or a bad cable, gets a `ticket`.

namespace walkdown::inline remediate {

bool PlanExecutor::Consider(Plan& plan, CountedNode* node) {
  // The cordon was set, and the answer or this process was lost.
  if (plan.phase == Phase::kCordoning && node != nullptr && node->note.starts_with(plan.Mark()))
    return Cordoned(plan);
  const std::vector<const NodeFault*> standing = Standing(plan);
  if (standing.empty()) {
    const auto fault = faults_.find(plan.faults.front().key);
    return End(plan, "spared", fault == faults_.end() ? "the fault is over" : fault->second.spared);
  }
  const Time told = (*std::ranges::max_element(standing, {}, &NodeFault::told))->told;
  if (Passed(std::max(told, plan.renewed) + policy_->plan_expiry))
    return End(plan, "expired",
               fmt::format("the report of the fault is over {} old{}", FormatDuration(policy_->plan_expiry),
                           plan.waiting.empty() ? "" : ", and " + plan.waiting));
  if (node == nullptr) return Wait(plan, "the scheduler has no GPU node of that name");
  if (node->ambiguous) return Wait(plan, "several of the scheduler's nodes go by that name");
  if (plan.node.empty()) {
    plan.node = node->name;
    plan.identity = node->identity;
    plan.boot = node->boot;
    return Record(plan, Reach(plan, Milestone::kReceived),
                  fmt::format("it is the node {}, with the boot id {}", plan.node,
                              plan.boot.empty() ? "unknown" : plan.boot));
  }
  if (node->identity != plan.identity)
    return End(plan, "replaced", "another machine has the node's name now");
  if (node->held) plan.held_by_others = now_;
  const auto is_current = [&](const NodeFault* fault) {
    const auto answers_it = [&](const Deed& deed) {
      return deed.host == plan.host() && deed.time > fault->told;
    };
    // Whoever put it back knew of an earlier report.
    if (fault->posted && !node->held && fault->told <= plan.held_by_others) return false;
    return (fault->posted ? fault->told : fault->onset) > node->seen.booted &&
           std::ranges::none_of(book_.returns, answers_it);
  };
  if (node->boot != plan.boot || (plan.renewed == Time() && std::ranges::none_of(standing, is_current)))
    return End(plan, "stale", "the node has booted, or been put back in service, since the fault");
  if (const std::optional<Hindrance> objection = Objection(plan, *node))
    return Wait(plan, objection->reason, objection->detail);
  if (plan.reached < Milestone::kProcessed)
    return Record(plan, Reach(plan, Milestone::kProcessed),
                  "the fault stands, and there is no reason to spare the node");
  return Permits(plan, Stage::kCordon, true) && Approved(plan, "cordon") && WithinLimits(plan, *node) &&
         Cordon(plan, *node);
}

std::optional<PlanExecutor::Hindrance> PlanExecutor::Objection(const Plan& plan, const CountedNode& node) {
  if (node.held)
    return Hindrance{"someone else has taken the node out of service",
                     node.foreign ? "" : Excerpt(node.note, 200)};
  if (node.seen.in_maintenance) return Hindrance{"the host is in maintenance"};
  if (!node.seen.heard) return Hindrance{"the host is blind", "its GPU telemetry is not arriving"};
  std::optional<Hindrance> objection;
  for (const NodeFault* const fault : Standing(plan)) {
    if (const std::string shared = SharedCause(*fault, faults_, census_); !shared.empty()) {
      objection = {"its fault may have a cause outside this host", shared};
      continue;
    }
    // A diagnosis of ours has looked at the neighbours already.
    if ((!fault->posted && fault->fault_class != "fabric") || Passed(plan.opened + policy_->gather))
      return {};
    objection = {"it waits to see whether its neighbours report faults too"};
  }
  return objection;
}

bool PlanExecutor::WithinLimits(Plan& plan, const CountedNode& node) {
  const auto refusal = [&](const std::string& group) {
    return HeadroomOf(group, census_, book_, plans_, *policy_, now_, plan.id).Refusal(*policy_);
  };
  // One bad rack must not stop the care of the others.
  for (const std::string& group : node.seen.groups) {
    const std::string why = refusal(group);
    if (why.empty()) continue;
    for (const Deed& deed : book_.cordons) Passed(deed.time + policy_->rate_window);
    return Wait(plan, group + " is at its limit", why);
  }
  const std::string why = refusal("");
  if (why.empty()) return true;
  book_.tripped = now_;
  book_.tripped_why = why;
  ++book_.trips;
  Commit({{.time = now_,
           .dry_run = dry_run_,
           .host = plan.host(),
           .what = "breaker tripped",
           .why = why,
           .trips_breaker = true}},
         {});
  return Permits(plan, Stage::kCordon, true);
}

bool PlanExecutor::Cordon(Plan& plan, CountedNode& node) {
  const std::optional<SchedulerNode> fresh = Recheck(plan);
  if (!fresh) return false;
  const NodeFault& fault = *Standing(plan).front();
  if (plan.phase != Phase::kCordoning) {
    // An approval holds until the cordon does.
    plan.phase = Phase::kCordoning;
    if (!Record(plan, "cordoning", fault.cause + " on " + fault.part)) return false;
  }
  const std::string note =
      fmt::format("{}: {} on {}", plan.Mark(), Excerpt(fault.cause), Excerpt(fault.part, 100));
  if (const Result<void> done = scheduler_.Cordon(*fresh, note); !done) return Wait(plan, done.error());
  node.held = true;
  node.note = note;
  return Cordoned(plan);
}

bool PlanExecutor::Cordoned(Plan& plan) {
  plan.cordoned = now_;
  book_.cordons.push_back({plan.id, plan.host(), now_});
  return Enter(plan, Phase::kDraining, Reach(plan, Milestone::kCordoned), "it takes no new work");
}

bool PlanExecutor::Drain(Plan& plan, const CountedNode& node) {
  if (!Permits(plan, Stage::kDrain, false)) return false;
  const Result<std::vector<NodeWork>> work = scheduler_.WorkOn(plan.node);
  if (!work) return Wait(plan, work.error());
  if (work->empty())
    return Enter(plan, Phase::kDeciding, Reach(plan, Milestone::kDrained), "no work is left on it");

  const std::vector<const NodeFault*> standing = Standing(plan);
  const bool cheap =
      std::ranges::all_of(*work, [](const NodeWork& one) { return one.low_priority || one.leaving; });
  const bool overdue = policy_->evict_after && std::ranges::any_of(standing, &NodeFault::fatal) &&
                       Passed(*plan.cordoned + *policy_->evict_after);
  if (standing.empty() || !node.seen.heard || (!cheap && !overdue) ||
      std::ranges::all_of(*work, &NodeWork::leaving)) {
    plan.evicting = false;
    return Wait(plan, "it waits for its jobs to finish",
                fmt::format("{}{}", work->front().name,
                            work->size() > 1 ? fmt::format(" and {} more", work->size() - 1) : ""));
  }
  return cheap != others_turn_ && Permits(plan, Stage::kDrain, true) && Approved(plan, "evict") &&
         Evict(plan, *work);
}

// A pod or job that is told to leave shows that it is leaving, so none is told twice.
bool PlanExecutor::Evict(Plan& plan, const std::vector<NodeWork>& work) {
  if (!Recheck(plan)) return false;
  if (!std::exchange(plan.evicting, true)) Wait(plan, "it evicts its work");
  std::optional<Hindrance> hindrance;
  for (const NodeWork& one : work) {
    if (one.leaving || unwritten_ || !go_on_()) continue;
    const Result<bool> evicted = scheduler_.Evict(one);
    if (evicted == true) {
      Record(plan, "evicted",
             one.name + (one.low_priority ? " has low priority" : " has outstayed evict_after") +
                 (one.requeues ? "" : ", and was cancelled since it cannot be requeued"));
    } else {
      hindrance = evicted ? Hindrance{"a disruption budget protects its work", one.name}
                          : Hindrance{"its work cannot be evicted", ToString(evicted.error())};
    }
  }
  return hindrance && Wait(plan, hindrance->reason, hindrance->detail);
}

}  // namespace walkdown::inline remediate
