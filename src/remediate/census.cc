#include "remediate/census.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"

namespace walkdown::inline remediate {

double Census::Coverage() const {
  return expected == 0 ? 0 : static_cast<double>(expected - blind.size()) / static_cast<double>(expected);
}

std::string Census::Shortfall(double threshold) const {
  // With every node out of service there is nothing to cover, and they must be able to return.
  if (Coverage() >= threshold || (expected == 0 && !nodes.empty())) return {};
  if (nodes.empty()) return "the scheduler lists no GPU node";
  return fmt::format(
      "{} of {} in service have GPU telemetry, under the {:g}% that remediation.coverage asks; "
      "`walkdown doctor` says why {} have none",
      expected - blind.size(), Count(expected, "node"), 100 * threshold,
      Excerpt(CompressHostList(blind), 120));
}

Result<Census> TakeCensus(Scheduler& scheduler, FaultSource& fault_source, const RemediationPolicy& policy) {
  TRY_ASSIGN(const std::vector<SchedulerNode> nodes, scheduler.Nodes());
  const std::map<std::string, HostSighting> views = fault_source.Hosts();
  const bool knows_gpus = std::ranges::any_of(nodes, &SchedulerNode::has_gpus);
  Census census;
  for (const SchedulerNode& node : nodes) {
    const std::string host = fault_source.HostOf(node.name);
    const auto view = views.find(host);
    // A node that has lost its GPUs may still be held by a plan.
    if (knows_gpus && !node.has_gpus && view == views.end() && !node.note.starts_with("walkdown")) continue;
    const auto [entry, added] =
        census.nodes.emplace(host, CountedNode{node, view == views.end() ? HostSighting() : view->second});
    CountedNode& counted = entry->second;
    counted.ambiguous = !added;
    const auto rack = policy.racks.find(node.name);
    if (const std::string name = rack == policy.racks.end() ? node.rack : rack->second; !name.empty())
      counted.seen.groups.insert("rack " + name);
    if (node.held || counted.seen.in_maintenance) continue;
    ++census.expected;
    if (!counted.seen.heard) census.blind.push_back(node.name);
  }
  return census;
}

double Headroom::Utilisation() const {
  return std::max(static_cast<double>(out) / static_cast<double>(cap),
                  static_cast<double>(lately) / static_cast<double>(rate));
}

std::string Headroom::Refusal(const RemediationPolicy& policy) const {
  if (out >= cap) return fmt::format("{} out of service, and the cap is {}", Count(out, "node"), cap);
  if (lately < rate) return {};
  return fmt::format("{} taken out within {}, and the limit is {}", Count(lately, "node"),
                     FormatDuration(policy.rate_window), rate);
}

Headroom HeadroomOf(const std::string& group, const Census& census, const Book& book,
                    const std::map<std::int64_t, Plan>& plans, const RemediationPolicy& policy, Time now,
                    std::int64_t asking) {
  std::set<std::string> taken;
  std::set<std::int64_t> lately;
  const auto within = [&](const std::string& host) {
    const auto node = census.nodes.find(host);
    return group.empty() || (node != census.nodes.end() && node->second.seen.groups.contains(group));
  };
  for (const auto& [id, plan] : plans) {
    if (id == asking || !plan.Holds()) continue;
    taken.insert(plan.host());
    if (plan.phase == Phase::kCordoning && within(plan.host())) lately.insert(id);
  }
  for (const Deed& deed : book.cordons) {
    if (deed.time > now - policy.rate_window && within(deed.host)) lately.insert(deed.plan);
  }
  std::size_t total = 0;
  std::size_t out = 0;
  for (const auto& [host, node] : census.nodes) {
    if (!group.empty() && !node.seen.groups.contains(group)) continue;
    ++total;
    if (node.held || taken.contains(host)) ++out;
  }
  const NodeLimits& limits = group.empty() ? policy.fleet : policy.group;
  return {out, limits.cap.Of(total), lately.size(), limits.rate.Of(total)};
}

std::string WhyResetCannotHold(const Census& census, const Book& book,
                               const std::map<std::int64_t, Plan>& plans, const RemediationPolicy& policy,
                               Time now) {
  const auto waiting = std::ranges::find_if(plans, [&](const auto& entry) {
    const Plan& plan = entry.second;
    const auto node = census.nodes.find(plan.host());
    return plan.phase == Phase::kPlanned && plan.reached == Milestone::kProcessed &&
           node != census.nodes.end() && !node->second.held;
  });
  const Headroom room = HeadroomOf("", census, book, plans, policy, now);
  if (!book.tripped || waiting == plans.end() || room.Refusal(policy).empty()) return {};
  std::string why = fmt::format("plan {} would trip it again: {}", waiting->first, room.Refusal(policy));
  if (room.out >= room.cap) return why + ". Return a node, cancel the plan, or raise the cap";
  // The cordons are in the order of their times.
  const auto leaves_room = std::ranges::find_if(book.cordons, [&](const Deed& deed) {
    const Headroom then = HeadroomOf("", census, book, plans, policy, deed.time + policy.rate_window);
    return deed.time > now - policy.rate_window && then.lately < then.rate;
  });
  if (leaves_room == book.cordons.end()) return why;
  return fmt::format(
      "{}. It can be reset from {}", why,
      Rfc3339(std::chrono::ceil<std::chrono::seconds>(leaves_room->time + policy.rate_window)));
}

std::string SharedCause(const NodeFault& fault, const std::map<std::string, NodeFault>& faults,
                        const Census& census) {
  // A rack heats up over minutes, and its hosts' monitors report one by one.
  constexpr Duration kTogether = 10min;
  const std::set<std::string>& groups = census.nodes.at(fault.host).seen.groups;
  const bool fabric = fault.fault_class == "fabric";
  // Without the wiring, any two hosts may share a switch or a cooling unit.
  const bool anywhere = groups.empty() && (fabric || fault.fault_class == "thermal");
  std::set<std::string> others;
  for (const auto& [key, other] : faults) {
    const auto node = census.nodes.find(other.host);
    if (other.host == fault.host || other.fault_class != fault.fault_class || !other.spared.empty() ||
        node == census.nodes.end() || std::chrono::abs(other.onset - fault.onset) > kTogether)
      continue;
    const auto shared = [&](const std::string& group) { return node->second.seen.groups.contains(group); };
    if (anywhere || std::ranges::any_of(groups, shared)) others.insert(other.host);
  }
  if (others.size() < (fabric ? 1U : 2U)) return {};
  return fmt::format("{} had the same class of fault at that time",
                     Excerpt(CompressHostList({others.begin(), others.end()}), 120));
}

}  // namespace walkdown::inline remediate
