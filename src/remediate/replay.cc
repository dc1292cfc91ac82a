#include "remediate/replay.h"

#include <fmt/format.h>

#include <deque>

#include "base/text.h"
#include "formats/tree.h"
#include "remediate/dry_run_cluster.h"

namespace walkdown::inline remediate {
namespace {

// A trace has no dates.
constexpr Time kDayZero = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);

struct Spell {
  NodeFault fault;
  std::optional<Time> end;
};

NodeFault TracedFault(Value record, std::size_t index, Time time) {
  const Value type = record["fault_type"];
  const std::string words = Lower(type["Class"].Text() + " " + type["Desc"].Text());
  const std::string level = Lower(type["Level"].Text());
  NodeFault fault{
      .key = std::to_string(index),
      .source = "the trace",
      .host = record["node_id"].Text(),
      .part = "host/" + record["node_id"].Text(),
      .cause = type["Class"].Text(),
      .summary = type["Desc"].Text(),
      .remedy = level.contains("hardware") && !words.starts_with("gpu") ? Action::kTicket : Action::kReboot,
      .fatal = true,
      .onset = time,
      .told = time};
  if (ContainsAny(words, {"xid", "gpu lost", "gpu device", "nvidia-smi"})) fault.fault_class = "xid";
  if (words.contains("ecc")) fault.fault_class = "ecc";
  if (words.contains("temperature") || words.starts_with("fan")) fault.fault_class = "thermal";
  if (ContainsAny(words, {"cable", "optical", "p2p", "nvlink"}) || words.starts_with("nic"))
    fault.fault_class = "fabric";
  return fault;
}

// By their starts.
Result<std::vector<Spell>> SpellsIn(const std::string& path, const std::string& trace) {
  constexpr double kLastDay = 36500;
  const Result<Tree> tree = ParseJson(WithoutPrefix(trace, "\xEF\xBB\xBF"));
  if (!tree) return Failure(ErrorKind::kMalformed, tree.error().message, path);
  if (!tree->Root().Is(TreeNode::Type::kList))
    return Failure(ErrorKind::kMalformed, "expected a list of fault records", path);
  const std::vector<Value> records = tree->Root().Items();
  // A fault of no length starts before it ends.
  std::vector<std::tuple<Time, bool, std::size_t>> order;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const auto bad = [&](std::string_view why) {
      return Failure(ErrorKind::kMalformed, fmt::format("record {}: expected {}", i + 1, why), path);
    };
    const double day = records[i]["event_time"].Number().value_or(-1);
    const std::string type = records[i]["event_type"].Text();
    if (records[i]["node_id"].Text().empty()) return bad("a node_id");
    if (day < 0 || day > kLastDay) return bad("an event_time in days, from 0 to 36500");
    if (type != "fault_start" && type != "fault_end") return bad("an event_type of fault_start or fault_end");
    order.emplace_back(kDayZero + FromSeconds(day * 86400), type == "fault_end", i);
  }
  std::ranges::sort(order);
  std::vector<Spell> spells;
  std::map<std::string, std::deque<std::size_t>> open;
  for (const auto& [time, ends, index] : order) {
    const NodeFault fault = TracedFault(records[index], index, time);
    std::deque<std::size_t>& of_node = open[fault.host];
    if (!ends) {
      of_node.push_back(spells.size());
      spells.push_back({fault});
    } else if (!of_node.empty()) {
      auto own = std::ranges::find_if(
          of_node, [&](std::size_t i) { return spells[i].fault.summary == fault.summary; });
      if (own == of_node.end()) own = of_node.begin();
      spells[*own].end = time;
      of_node.erase(own);
    }
  }
  return spells;
}

class TracedFleet : public FaultSource {
 public:
  explicit TracedFleet(std::set<std::string> names) : names_(std::move(names)) {}

  std::vector<NodeFault> Faults() override {
    std::vector<NodeFault> faults;
    for (const Spell* const spell : standing) faults.push_back(spell->fault);
    return faults;
  }
  std::map<std::string, HostSighting> Hosts() override {
    std::map<std::string, HostSighting> hosts;
    for (const std::string& name : names_) hosts.emplace_hint(hosts.end(), name, HostSighting{.heard = true});
    return hosts;
  }
  std::string HostOf(const std::string& node) override { return node; }

  std::vector<SchedulerNode> Nodes() const {
    std::vector<SchedulerNode> nodes;
    for (const std::string& name : names_) nodes.push_back({.name = name, .has_gpus = true});
    return nodes;
  }

  std::vector<const Spell*> standing;

 private:
  std::set<std::string> names_;
};

}  // namespace

Result<Json> ReplayTrace(const std::string& path, const std::string& trace, std::size_t fleet,
                         const RemediationPolicy& policy) {
  TRY_ASSIGN(const std::vector<Spell> spells, SpellsIn(path, trace));
  std::set<std::string> names;
  for (const Spell& spell : spells) names.insert(spell.fault.host);
  if (names.size() > fleet)
    return Failure(ErrorKind::kUsage,
                   fmt::format("it is less than the {} that the trace names", Count(names.size(), "node")),
                   "--fleet");
  for (std::size_t i = 0; names.size() < fleet; ++i) names.insert(fmt::format("faultless{}", i));

  Ledger ledger;
  TRY(ledger.Open(":memory:", false));
  TracedFleet world(std::move(names));
  Time now = kDayZero;
  DryRunCluster dry_run_cluster(
      ledger, world,
      {[&] { return world.Nodes(); }, [](const std::string&) { return std::vector<NodeWork>(); }},
      [&] { return now; });
  // The clock jumps to whatever is due next.
  for (auto next = spells.begin();;) {
    std::erase_if(world.standing, [&](const Spell* spell) { return spell->end && *spell->end <= now; });
    for (; next != spells.end() && next->fault.onset <= now; ++next) world.standing.push_back(&*next);
    TRY(dry_run_cluster.Round(policy));
    Time due = dry_run_cluster.wake().value_or(Time::max());
    if (next != spells.end()) due = std::min(due, next->fault.onset);
    for (const Spell* const spell : world.standing) due = std::min(due, spell->end.value_or(due));
    if (due == Time::max()) break;
    now = std::max(due, now + policy.interval);
  }
  Result<Json> report = RemediationReport(ledger, true, kDayZero);
  if (!report) return report;
  for (const char* const member : {"from", "plans", "dry_run"}) report->erase(member);
  report->update({{"schema", "walkdown.remediation-replay/1"},
                  {"fleet", fleet},
                  {"days", std::round(Seconds(now - kDayZero) / 8640) / 10}});
  return report;
}

}  // namespace walkdown::inline remediate
