#include "server/remediation/fleet_fault_source.h"

#include <fmt/format.h>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "live/fleet/fleet_views.h"
#include "live/fleet/maintenance.h"

namespace walkdown::inline server {
namespace {

constexpr std::string_view kOwnMaintenance = "walkdown remediate";

Action ActionOf(Repair repair) {
  if (repair == Repair::kTicket) return Action::kTicket;
  return repair == Repair::kReset ? Action::kReset : Action::kReboot;
}

}  // namespace

std::string FleetFaultSource::HostOf(const std::string& node) { return KeyOfDevice(monitor_.fleet, node); }

NodeFault FleetFaultSource::FaultOf(const Incident& incident) {
  const std::string host = HostOf(incident.host);
  const PartId gpu = incident.part.Gpu().value_or(PartId());
  NodeFault fault{.key = fmt::format("incident {} {} {}", incident.id, host, Rfc3339(incident.back)),
                  .source = fmt::format("incident {}", incident.id),
                  .incident = incident.id,
                  .host = host,
                  .part = incident.part.text(),
                  .gpu = gpu.name().starts_with("GPU-") ? std::string(gpu.name()) : "",
                  .cause = std::string(incident.cause.name()),
                  .summary = incident.summary,
                  .onset = incident.onset.value_or(incident.opened),
                  .told = incident.told};
  const Remedy& remedy = CatalogueInUse()[incident.cause].remedy;
  fault.fault_class = remedy.fault_class;
  fault.remedy = ActionOf(remedy.repair);
  fault.fatal = remedy.urgency == Urgency::kAtOnce;
  const Confidence needed = monitor_.settings.Get()->remediation.confidence;
  if (incident.drain.empty()) {
    fault.spared = host.empty() ? "no host is at fault" : "its verdict drains no host";
  } else if (incident.confidence < needed) {
    fault.spared = fmt::format("it is only {}", ToString(incident.confidence));
  } else if (incident.silenced.HoldsAt(now_())) {
    fault.spared = "its incident is silenced: by " + incident.silenced.owner;
  }
  return fault;
}

std::string FleetFaultSource::WhyVictim(const NodeFault& report, const std::vector<Incident>& incidents) {
  // Collectives time out after up to half an hour, and only then do the peers complain.
  constexpr Duration kAftershocks = 35min;
  std::string why;
  for (const Incident& incident : incidents) {
    const Time onset = incident.onset.value_or(incident.opened);
    if (!incident.root_cause ||
        !Interval{onset - 5min, std::max(onset, incident.opened) + kAftershocks}.Contains(report.onset))
      continue;
    const auto is_it = [&](const std::string& name) { return HostOf(name) == report.host; };
    if (std::ranges::any_of(incident.drain, is_it)) return {};
    if (std::ranges::any_of(incident.victims, is_it))
      why = fmt::format("the host is a victim: incident {} blames {}", incident.id, incident.part.text());
  }
  return why;
}

std::vector<NodeFault> FleetFaultSource::Faults() {
  const std::vector<Incident> incidents = monitor_.incidents.Recent();
  std::vector<NodeFault> faults = board_.Faults();
  for (NodeFault& report : faults) {
    report.host = HostOf(report.host);
    if (report.spared.empty()) report.spared = WhyVictim(report, incidents);
  }
  for (const Incident& incident : incidents) {
    if (incident.root_cause && !incident.resolved) faults.push_back(FaultOf(incident));
  }
  return faults;
}

std::map<std::string, HostSighting> FleetFaultSource::Hosts() {
  std::map<std::string, HostSighting> hosts;
  for (const auto& [key, status] : HostsOf(monitor_.fleet, *monitor_.settings.Get(), now_())) {
    HostSighting& view = hosts[key];
    view.heard = status.heard;
    view.in_maintenance = status.planned_by && status.planned_by != kOwnMaintenance;
    if (status.booted) view.booted = *status.booted;
    for (const std::string& leaf : status.neighbours) view.groups.insert("leaf " + leaf);
  }
  return hosts;
}

void FleetFaultSource::Excuse(const Plan& plan, Time until) {
  KeepOwnMaintenance(monitor_.fleet, plan.host(), {std::string(kOwnMaintenance), until}, now_());
}

}  // namespace walkdown::inline server
