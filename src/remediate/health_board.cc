#include "remediate/health_board.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/catalogue/xid.h"

/// @limits What the server takes in
/// - At most {kMostReports} health events may stand. More get 503.

namespace walkdown::inline remediate {
namespace {

constexpr std::size_t kMostReports = 200'000;
// As for an incident: what is reported again within this time is the same fault.
constexpr Duration kSameSpell = 30min;

std::vector<FaultClass> XidsOf(const HealthEvent& event) {
  const std::string check = Lower(event.check);
  // The case matters, since SysLogsXIDError is a GPU's.
  const bool of_switch = ContainsAny(event.check, {"SXID", "SXid", "Sxid"});
  std::vector<FaultClass> classes;
  for (const std::string& code : event.codes) {
    // "79", "XID-48" or "145.RLW_SRC_TRACK".
    const auto digits = std::ranges::find_if(code, IsDigit);
    const std::optional<int> number =
        ParseInt(std::string_view(digits, std::find_if_not(digits, code.end(), IsDigit)));
    if (number && (check.contains("xid") || Lower(code).contains("xid")))
      classes.push_back(
          (of_switch || Lower(code).starts_with("sxid") ? DescribeSxid(*number) : DescribeXid(*number))
              .fault);
  }
  return classes;
}

std::string WhySpared(const HealthEvent& event, const std::string& words,
                      const std::vector<FaultClass>& xids) {
  const auto blameless = [](FaultClass one) {
    return one == FaultClass::kApplication || one == FaultClass::kConsequence || one == FaultClass::kRoutine;
  };
  if (event.store_only || event.skip_quarantine) return "its monitor asks for no action";
  if (!event.fatal) return "its monitor calls it not fatal";
  if (words.contains("connectivity"))
    return "its monitor cannot read the GPUs, which does not show that they are faulty";
  if (!xids.empty() && std::ranges::all_of(xids, blameless))
    return std::ranges::count(xids, FaultClass::kApplication) > 0 ? "it is an application's error"
                                                                  : "its Xid accuses no part";
  return {};
}

std::string ClassOf(const std::string& words, const std::vector<FaultClass>& xids) {
  if (std::ranges::count(xids, FaultClass::kMemory) + std::ranges::count(xids, FaultClass::kContained) > 0)
    return "ecc";
  if (!xids.empty() || words.contains("xid")) return "xid";
  if (ContainsAny(words, {"ecc", "dbe", "memwatch", "remap"})) return "ecc";
  if (ContainsAny(words, {"thermal", "temp", "fan"})) return "thermal";
  return ContainsAny(words, {"link", "switch", "nic ", "infiniband", "ethernet", "fabric", "cable"})
             ? "fabric"
             : "other";
}

NodeFault FaultOf(const HealthEvent& event, const std::string& key) {
  const std::string words =
      Lower(fmt::format("{} {} {}", event.component, event.check, Join(event.codes, " ")));
  const std::vector<FaultClass> xids = XidsOf(event);
  NodeFault fault{.key = fmt::format("{} {}", key, event.generated->time_since_epoch().count()),
                  .source = Excerpt(event.agent),
                  .host = event.node,
                  .part = "host/" + event.node,
                  .cause = Excerpt(event.check),
                  .fault_class = ClassOf(words, xids),
                  .summary = Excerpt(Trim(Join(event.codes, " ") + " " + event.message), 1000),
                  .spared = WhySpared(event, words, xids),
                  .fatal = !event.skip_drain,
                  .posted = true,
                  .onset = *event.generated,
                  .told = *event.generated};
  if (event.action == "COMPONENT_RESET") fault.remedy = Action::kReset;
  if (event.action.starts_with("RESTART_")) fault.remedy = Action::kReboot;
  for (const auto& [type, value] : event.entities) {
    if (type == "GPU_UUID") fault.part = "gpu/" + (fault.gpu = Excerpt(value));
  }
  return fault;
}

Result<void> Check(const HealthEvent& event, std::size_t index, Time now) {
  constexpr std::size_t kLongestKey = 2000;
  const auto bad = [&](const char* field, std::string why) {
    return Failure(ErrorKind::kMalformed, std::move(why), fmt::format("events[{}].{}", index, field));
  };
  if (event.node.empty()) return bad("nodeName", "expected a name");
  if (event.agent.empty()) return bad("agent", "expected a name");
  if (event.check.empty()) return bad("checkName", "expected a name");
  if (!event.generated) return bad("generatedTimestamp", "expected a time such as 2026-03-02T14:03:10Z");
  // It would stay fresh, and no healthy event could clear it.
  if (*event.generated > now + 1min)
    return bad("generatedTimestamp", "it lies in the future: check the monitor's clock");
  std::size_t size =
      event.node.size() + event.agent.size() + event.check.size() + Join(event.codes, " ").size();
  for (const auto& [type, value] : event.entities) size += type.size() + value.size() + 2;
  if (size > kLongestKey)
    return bad("entitiesImpacted",
               fmt::format("with the names and codes, expected at most {} bytes", kLongestKey));
  return {};
}

}  // namespace

Result<void> HealthBoard::Load() {
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(auto stored, ledger_.Reports());
  reports_ = std::move(stored);
  return {};
}

void HealthBoard::Take(const HealthEvent& event, Changes& changes) {
  const std::string check = Printable(fmt::format("{}|{}|{}|", event.node, event.agent, event.check));
  HealthReport report{.healthy = event.healthy};
  for (const auto& [type, value] : event.entities)
    report.entities.insert(Printable(fmt::format("{}={}", type, value)));
  const std::string key = fmt::format(
      "{}{}|{}", check, fmt::join(report.entities, ","),
      event.healthy ? "healthy" : Printable(Join(event.codes, ",")) + (event.fatal ? "|fatal" : "|"));
  report.fault = FaultOf(event, key);
  // A healthy event with no entities speaks for them all.
  const auto clears = [](const HealthReport& good, const HealthReport& bad) {
    return good.healthy && !bad.healthy && good.fault.told >= bad.fault.told &&
           std::ranges::includes(bad.entities, good.entities);
  };
  bool cleared = false;
  for (auto known = reports_.lower_bound(check);
       known != reports_.end() && known->first.starts_with(check);) {
    if (clears(known->second, report)) return;
    const bool gone = clears(report, known->second);
    if (gone) changes[known->first].reset();
    cleared |= gone;
    known = gone ? reports_.erase(known) : std::next(known);
  }
  if (const auto known = reports_.find(key); known != reports_.end()) {
    if (report.fault.told <= known->second.fault.told) return;
    if (report.fault.told - known->second.fault.told < kSameSpell) {
      report.fault.key = known->second.fault.key;
      report.fault.onset = known->second.fault.onset;
    }
  }
  reports_[key] = report;
  // A fleet says that it is well all the time, and that is not worth a write each.
  if (!event.healthy || cleared) changes[key] = report;
}

Result<void> HealthBoard::Keep(const Changes& changes) {
  Result<void> kept = ledger_.KeepReports(changes);
  // The sender will try again, and its events must not then pass for duplicates.
  if (!kept) std::ignore = Load();
  return kept;
}

Result<void> HealthBoard::Post(const std::vector<HealthEvent>& events, Time now) {
  for (std::size_t i = 0; i < events.size(); ++i) {
    TRY(Check(events[i], i, now));
  }
  const std::scoped_lock lock(mutex_);
  if (reports_.size() >= kMostReports && !std::ranges::all_of(events, &HealthEvent::healthy))
    return Failure(ErrorKind::kUnavailable, fmt::format("{} reports stand already", kMostReports));
  Changes changes;
  for (const HealthEvent& event : events) Take(event, changes);
  return Keep(changes);
}

std::vector<NodeFault> HealthBoard::Faults() {
  const std::scoped_lock lock(mutex_);
  std::vector<NodeFault> faults;
  for (const auto& [key, report] : reports_) {
    if (!report.healthy) faults.push_back(report.fault);
  }
  return faults;
}

Result<void> HealthBoard::Age(Time before) {
  const std::scoped_lock lock(mutex_);
  Changes changes;
  for (const auto& [key, report] : reports_) {
    if (report.fault.told < before) changes[key].reset();
  }
  std::erase_if(reports_, [&](const auto& entry) { return changes.contains(entry.first); });
  return Keep(changes);
}

}  // namespace walkdown::inline remediate
