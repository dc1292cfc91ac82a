#include "sim/live_fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sim/scraper.h"
#include "sim/writers.h"
#include "wire/compression.h"

namespace walkdown::inline sim {
namespace {

// As Prometheus sends them.
constexpr std::size_t kSamplesInAWrite = 2000;
// As the OpenTelemetry Collector does.
constexpr std::size_t kLinesInARequest = 8192;
constexpr int kScrapesAtOnce = 30;
constexpr std::size_t kSamplesInADatagram = 7;

}  // namespace

LiveFleet::LiveFleet(const Scenario& scenario, const LiveOptions& options, std::vector<double>& counters)
    : scenario_(scenario),
      options_(options),
      incident_(scenario_),
      counters_(counters),
      random_(scenario.seed, 5) {
  for (int host = 0; host < incident_.fleet().hosts(); ++host)
    TellKernelLog(incident_, host, [&](SimSeconds time, std::string_view text) {
      Schedule(host, "/var/log/kern.log", time, text);
    });
  if (scenario.serving) return;
  TellJobLog(incident_, [&](SimSeconds time, std::string_view text) {
    Schedule(incident_.BatchHost(), fmt::format("slurm-{}.out", scenario.job_id), time, text);
  });
  WriteFlightRecorders(incident_, [&](const std::string& path, std::string_view text) {
    ScheduleRecords(incident_.stop() + SimIncident::kWatchdogTimeout, path, text);
  });
}

std::vector<Injected> LiveFleet::injected() const { return InjectedInto(incident_); }

void LiveFleet::Schedule(int host, const std::string& file, SimSeconds time, std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) lines_.emplace(time, Line{host, file, std::string(line)});
  }
}

// These are written on their rank's host, and only the Inspector's say which that is.
void LiveFleet::ScheduleRecords(SimSeconds time, const std::string& path, std::string_view text) {
  Schedule(ParseInt(Before(After(path, "/node"), "-")).value_or(1) - 1, path, time, text);
}

void LiveFleet::SendFiles(const Send& send) const {
  // The others are counters and logs, as they stand at the end.
  constexpr auto kInventory = std::to_array<std::string_view>(
      {"gpus.csv", "topo.txt", "ibdev2netdev.txt", "gids.txt", "lldp.json", "topology.dot"});
  if (second_ == 0) {
    WriteInventory(incident_, [&](const std::string& path, std::string_view bytes) {
      if (std::ranges::count(kInventory, FileName(path)) > 0)
        send({fmt::format("/api/v1/files?name={}&host={}", FileName(path),
                          path.contains('/') ? Before(path, "/") : ""),
              std::string(bytes)});
    });
  }
  // The next scenario mends the part, which the last look at this job should not see.
  const int end =
      static_cast<int>(std::min(incident_.exit(), incident_.length() - (options_.agents ? 5 : 1)));
  if (!scenario_.serving && (second_ == SimIncident::kJobStart || second_ == end))
    send({fmt::format("/api/v1/files?name=job.txt&ci_run=run-{}", scenario_.job_id),
          JobRecord(incident_, second_ == end ? std::optional<SimSeconds>(end) : std::nullopt)});
}

void LiveFleet::SendMetrics(const Send& send) {
  const int interval = options_.scrape_seconds;
  if (second_ % interval != 0) return;
  if (second_ % (kScrapesAtOnce * interval) == 0) {
    std::size_t series = 0;
    const Scraper::Write hold = [&](std::string_view name, const Target& target,
                                    const Scraper::Samples& samples) {
      if (series == keys_.size()) {
        Labels labels{{{"__name__", std::string(name)}}};
        labels.pairs.insert(labels.pairs.end(), target.labels.begin(), target.labels.end());
        keys_.push_back(KeyOf(std::move(labels)));
      }
      for (const auto& [time, value] : samples) scrapes_[static_cast<int>(time)].emplace_back(series, value);
      ++series;
    };
    Scraper scraper({second_, second_ + kScrapesAtOnce * interval, interval}, counters_,
                    options_.agents ? AsAgent(incident_, hold) : hold);
    Random random(scenario_.seed, 1'000'000 + static_cast<std::uint64_t>(second_));
    // These come first, since a service adds counters of its own at the end.
    if (options_.agents) ExportAgents(incident_, random, scraper);
    ExportFleet(incident_, random, scraper);
  }
  const std::vector<std::pair<std::size_t, double>> due = std::move(scrapes_[second_]);
  scrapes_.erase(second_);
  std::string request;
  for (std::size_t i = 0; i < due.size(); ++i) {
    AppendRemoteWrite(keys_[due[i].first], std::array{Sample{Milliseconds(now()), due[i].second}}, request);
    if ((i + 1) % kSamplesInAWrite == 0 || i + 1 == due.size())
      send({"/api/v1/write", Snappy(std::exchange(request, {}))});
  }
}

void LiveFleet::SendLogs(const Send& send) {
  const std::vector<SimStep>& steps = incident_.steps();
  for (; !scenario_.serving && next_step_ < steps.size() && steps[next_step_].end <= second_; ++next_step_) {
    const SimStep& step = steps[next_step_];
    if (options_.agents) send({"/v1/traces", StepTrace(incident_, step), true});
    if (step.number % options_.inspect_every == 0)
      WriteCollectivesOf(incident_, step, [&](const std::string& path, std::string_view text) {
        ScheduleRecords(step.end, path, text);
      });
  }
  while (!lines_.empty() && lines_.begin()->first <= second_) send({"/v1/logs", TakeLogRequest()});
}

std::string LiveFleet::TakeLogRequest() {
  std::map<std::pair<int, std::string>, std::vector<LogEntry>> logs;
  for (std::size_t lines = 0; lines < kLinesInARequest && !lines_.empty() && lines_.begin()->first <= second_;
       ++lines) {
    Line& line = lines_.begin()->second;
    logs[{line.host, line.file}].push_back(
        {.text = std::move(line.text), .observed = incident_.HostTime(line.host, second_)});
    lines_.erase(lines_.begin());
  }
  std::string request;
  for (auto& [from, entries] : logs)
    AppendOtlpLogs({{.host = incident_.fleet().Host(from.first), .file = from.second}, std::move(entries)},
                   request);
  return request;
}

void LiveFleet::SendSflow(const Send& send) {
  std::map<int, std::vector<std::string>> samples;
  const auto add = [&](int device, const std::string& sample) { samples[device].push_back(sample); };
  if (second_ % 60 == 0) SampleNames(incident_, add);
  SampleTraffic(incident_, second_, random_, add, options_.sampling_density);
  for (const auto& [device, all] : samples) {
    for (std::size_t first = 0; first < all.size(); first += kSamplesInADatagram)
      send({.body = SflowDatagram(
                device, ++sequences_[device],
                std::span(all).subspan(first, std::min(kSamplesInADatagram, all.size() - first)))});
  }
}

void LiveFleet::Step(const Send& send) {
  SendMetrics(send);
  SendFiles(send);
  SendLogs(send);
  SendSflow(send);
  ++second_;
}

}  // namespace walkdown::inline sim
