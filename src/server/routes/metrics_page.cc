#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "live/data_folder.h"
#include "live/fleet/fleet_views.h"
#include "server/history_metrics.h"
#include "server/remediation/remediation.h"
#include "server/routes/route_groups.h"
#include "server/routes/traffic_summary.h"

/// @metrics The server's metrics to alert on
/// - `walkdown_coverage_ratio` and `walkdown_host_covered` show the expected hosts whose GPU telemetry is
///   arriving. `walkdown_host_staleness_seconds` and `walkdown_host_clock_offset_seconds` are by host.
/// - `walkdown_samples_not_kept_total` is by reason, and `walkdown_requests_refused_total` by status.
/// - `walkdown_udp_datagrams_lost_total` is the loss that sequence numbers show.
///   `walkdown_udp_socket_drops_total` is the part of it that was in this host's socket. If that rises, raise
///   `net.core.rmem_max` to 8 MiB.
/// - `walkdown_kernel_lines_not_believed_total` and `walkdown_flow_exporters_not_believed` count evidence
///   that was set aside because of [who sent it](../trust.md).
/// - `walkdown_store_writable` is 0 while writes fail or are refused. The server tries a write of its own
///   every five seconds. `walkdown_store_damage_total` counts log lines about [damage](../store.md#damage),
///   and `walkdown_store_damaged_files` the files that were set aside.
/// - `walkdown_unexplained_jobs` counts jobs with a symptom and no supported cause.
/// - `walkdown_notifications_failed_total`, `walkdown_scrape_up`, `walkdown_prometheus_up` and
///   `walkdown_prometheus_watermark_seconds` show the receivers, the targets and a watched Prometheus.
/// - `walkdown_cluster_servers`, `walkdown_cluster_lease_held` and `walkdown_cluster_leader` show [a
///   cluster](../cluster.md). `walkdown_samples_resent_total` counts samples that its store lost.
///   `walkdown_samples_abandoned_total` counts those that the store was sent four times and does not show, as
///   when it deduplicates.
///
/// The dashboards also read `walkdown_incident_info`, and the last minute's 20 largest of
/// `walkdown_top_flow_bytes_per_second` and `walkdown_top_drop_packets_per_second`.

namespace walkdown::inline server {
namespace {

Metric Of(std::string_view name, std::string_view help, const Counter& counter,
          const char* reason = nullptr) {
  Metric metric{name, help, static_cast<double>(counter)};
  if (reason != nullptr) metric.labels.emplace_back("reason", reason);
  return metric;
}

std::vector<Metric> Totals(Monitor& monitor) {
  const SampleIntake::Counters& samples = monitor.samples.counters();
  const RecordIntake::Counters& records = monitor.records.counters();
  const Traffic::Counters& traffic = monitor.traffic.counters();
  const DiagnosisScheduler::Counters& diagnosis_scheduler = monitor.diagnosis_scheduler.counters();
  const auto not_kept = [](const Counter& counter, const char* reason) {
    return Of("walkdown_samples_not_kept_total", "Samples that were read and not stored", counter, reason);
  };
  const auto not_read = [](const Counter& counter, const char* reason) {
    return Of("walkdown_udp_datagrams_not_read_total", "Datagrams that came and were not read in full",
              counter, reason);
  };
  return {
      Of("walkdown_samples_ingested_total", "Samples that were read, whatever became of them",
         samples.ingested),
      Of("walkdown_samples_stored_total", "Samples that were stored", samples.stored),
      Of("walkdown_samples_late_total", "Stored samples that were older than their series' newest",
         samples.late),
      not_kept(samples.not_in_catalogue, "not_in_catalogue"),
      not_kept(samples.duplicate, "duplicate"),
      not_kept(samples.not_a_number, "not_a_number"),
      not_kept(samples.unsupported, "unsupported"),
      not_kept(samples.refused, "refused"),
      Of("walkdown_series", "Series in the hot window", samples.series),
      Of("walkdown_log_records_total", "Log records that were stored", records.log_entries),
      Of("walkdown_kernel_lines_not_believed_total",
         "Xid lines in shipped logs that are not known to be a host's own; see host_logs",
         records.not_believed),
      Of("walkdown_flow_exporters_not_believed",
         "Senders of sFlow or IPFIX whose data is not stored; see flow_exporters", traffic.not_believed),
      Of("walkdown_spans_total", "Spans that were stored", records.spans),
      Of("walkdown_agent_batches_total", "Batches of the observation stream that were stored",
         records.batches),
      Of("walkdown_agent_batches_repeated_total", "Batches that came a second time",
         records.repeated_batches),
      Of("walkdown_agent_batches_missed_total", "Gaps in the agents' sequence numbers",
         records.missed_batches),
      Of("walkdown_sflow_samples_total", "Flow, counter and drop samples of sFlow", traffic.sflow_samples),
      Of("walkdown_flow_records_total", "Data records of IPFIX and NetFlow", traffic.flow_records),
      Of("walkdown_flow_records_lost_total", "IPFIX records that never came, by sequence numbers",
         traffic.lost_records),
      Of("walkdown_udp_datagrams_total", "Datagrams that came", traffic.datagrams),
      Of("walkdown_udp_datagrams_lost_total",
         "sFlow and NetFlow datagrams that never came, by sequence numbers", traffic.lost_datagrams),
      not_read(traffic.malformed, "malformed"),
      not_read(traffic.without_template, "no_template"),
      not_read(traffic.over_limit, "over_limit"),
      Of("walkdown_flow_samples_unattributed_total",
         "Samples beyond limits.flows, which count only towards their port", traffic.unattributed),
      Of("walkdown_traffic_seconds_not_stored_total", "Seconds of sFlow and IPFIX that the store refused",
         traffic.not_stored),
      Of("walkdown_flows", "Flows that are being summed", traffic.flows),
      Of("walkdown_flags_total", "Times that a detector flagged a device or a job",
         diagnosis_scheduler.flags),
      Of("walkdown_diagnoses_total", "Diagnoses that flags and open incidents led to",
         diagnosis_scheduler.diagnoses),
      Of("walkdown_diagnoses_failed_total", "Diagnoses that could not be finished or stored",
         diagnosis_scheduler.failures),
      Of("walkdown_watches", "Jobs that are being diagnosed, with one for all the hosts that run none",
         diagnosis_scheduler.watched),
      Of("walkdown_unexplained_jobs", "Watched jobs with a symptom and no supported cause",
         diagnosis_scheduler.unexplained),
      Of("walkdown_store_damage_total", "Damaged files and rows that were reported since the start",
         monitor.damage_found),
      {"walkdown_store_damaged_files", "Damaged files that are kept in the data folder",
       static_cast<double>(KeptDamagedFiles(monitor.settings.Get()->data).size())},
      {"walkdown_store_writable", "Zero while writes fail or are refused",
       monitor.stores.Health() ? 1.0 : 0.0},
      Of("walkdown_samples_resent_total", "Samples that the remote store had acknowledged and lost",
         monitor.samples_resent),
      Of("walkdown_samples_abandoned_total", "Samples that the remote store takes and does not keep",
         monitor.samples_abandoned),
      Of("walkdown_disk_bytes", "The size of the data folder", monitor.disk_bytes),
      {"walkdown_disk_cap_bytes", "store.disk_cap",
       static_cast<double>(monitor.settings.Get()->store.disk_cap)}};
}

void AddIncidents(Monitor& monitor, std::vector<Metric>& metrics) {
  const std::vector<Incident> incidents = monitor.incidents.Recent();
  for (const Role role : {Role::kRootCause, Role::kWarning}) {
    const auto open = std::ranges::count_if(
        incidents, [&](const Incident& one) { return !one.resolved && one.role() == role; });
    metrics.push_back({"walkdown_incidents_open",
                       "Open incidents",
                       static_cast<double>(open),
                       {{"role", std::string(ToString(role))}}});
  }
  for (const Incident& one : incidents) {
    if (one.resolved) continue;
    metrics.push_back({"walkdown_incident_info",
                       "An open incident",
                       1,
                       {{"incident", std::to_string(one.id)},
                        {"role", std::string(ToString(one.role()))},
                        {"cause", std::string(one.cause.name())},
                        {"part", one.part.text()},
                        {"host", one.host},
                        {"job_id", one.job},
                        {"ci_job_id", one.ci_run}}});
  }
}

void AddTraffic(const StatusRoutes& routes, std::vector<Metric>& metrics) {
  // As long as a slow scrape interval, so that each drop is in some scrape.
  constexpr std::size_t kSeconds = 60;
  constexpr std::size_t kMost = 20;
  const TrafficSummary summary = Summarise(routes.monitor.fleet, routes.attribution, routes.now(),
                                           routes.monitor.traffic.Recent(kSeconds), kMost);
  const auto add = [&](std::string_view name, std::string_view help, const Conversation& one) {
    metrics.push_back({name,
                       help,
                       one.mean_rate,
                       {{"source", one.source},
                        {"destination", one.destination},
                        {"source_host", WithoutPrefix(one.sender.host, "host/")},
                        {"destination_host", WithoutPrefix(one.receiver.host, "host/")},
                        {"job_id", WithoutPrefix(one.sender.job, "job/")}}});
  };
  for (const Conversation& flow : summary.flows)
    add("walkdown_top_flow_bytes_per_second", "The largest flows of the last minute", flow);
  for (const Conversation& drop : summary.drops) {
    add("walkdown_top_drop_packets_per_second", "The flows with the most drops in the last minute", drop);
    metrics.back().labels.insert(metrics.back().labels.end(),
                                 {{"reason", drop.reason}, {"switch", drop.device}});
  }
}

void AddCoverage(Monitor& monitor, Time now, std::vector<Metric>& metrics) {
  std::map<std::string, HostStatus> expected = HostsOf(monitor.fleet, *monitor.settings.Get(), now);
  std::erase_if(expected, [](const auto& host) { return !host.second.expected; });
  double seen = 0;
  for (const auto& [name, host] : expected) {
    const bool heard = host.heard;
    seen += heard ? 1 : 0;
    metrics.push_back({"walkdown_host_covered",
                       "Whether an expected host's GPU telemetry is arriving",
                       heard ? 1.0 : 0.0,
                       {{"host", name}}});
    if (host.newest_gpu)
      metrics.push_back({"walkdown_host_staleness_seconds",
                         "The age of its newest GPU sample",
                         Seconds(now - *host.newest_gpu),
                         {{"host", name}}});
    if (host.clock_ahead)
      metrics.push_back({"walkdown_host_clock_offset_seconds",
                         "How far its clock is ahead of its scraper's",
                         Seconds(*host.clock_ahead),
                         {{"host", name}}});
  }
  const auto count = static_cast<double>(expected.size());
  metrics.push_back({"walkdown_hosts_expected", "Hosts that should have GPU telemetry", count});
  metrics.push_back({"walkdown_hosts_covered", "Those that do", seen});
  metrics.push_back({"walkdown_coverage_ratio",
                     "The share of expected hosts that have GPU telemetry; zero while no host is known",
                     count == 0 ? 0 : seen / count});
}

std::string Quoted(const std::string& value) {
  std::string quoted = "\"";
  for (const char c : Printable(value)) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return quoted + "\"";
}

}  // namespace

Result<HttpReply> StatusRoutes::GetMetrics(const HttpCall&, std::string_view) const {
  std::vector<Metric> metrics = Totals(monitor);
  AddIncidents(monitor, metrics);
  AddTraffic(*this, metrics);
  AddCoverage(monitor, now(), metrics);
  remediation.AddMetrics(metrics);
  history.AddTo(metrics);
  if (more_metrics) more_metrics(metrics);
  std::ranges::stable_sort(metrics, {}, &Metric::name);
  HttpReply reply{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  std::string_view last;
  for (const Metric& metric : metrics) {
    if (std::exchange(last, metric.name) != metric.name)
      reply.body += fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", metric.name, metric.help,
                                metric.name.ends_with("_total") ? "counter" : "gauge");
    std::vector<std::string> labels;
    for (const auto& [name, value] : metric.labels)
      labels.push_back(fmt::format("{}={}", name, Quoted(value)));
    reply.body += fmt::format("{}{} {}\n", metric.name, labels.empty() ? "" : "{" + Join(labels, ",") + "}",
                              metric.value);
  }
  return reply;
}

Result<HttpReply> StatusRoutes::GetHealth(const HttpCall&, std::string_view) const {
  const Result<void> writable = monitor.stores.Health();
  return HttpReply{
      .status = writable ? 200 : 503,
      .content_type = "text/plain",
      .body = writable ? "ok\n" : "refusing writes: " + Printable(writable.error().message) + "\n"};
}

}  // namespace walkdown::inline server
