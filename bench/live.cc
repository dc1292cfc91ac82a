// Measures the server on the simulator's clock, with no sockets and no waiting:
//
//     walkdown_live_bench latency SEEDS [CAUSE]   seconds from each fault's onset to its incident
//     walkdown_live_bench healthy HOURS INTERVAL  incidents on a healthy fleet of 512 GPUs
//     walkdown_live_bench whole HOSTS [CAUSE]     faint faults on one host of a large job
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "support/bench_server.h"

namespace walkdown {
namespace {

constexpr SimSeconds kEarliestOnset = 300;
constexpr Duration kPatience = 12min;

// The simulated exporters have no counters for single NVLinks, so the GPU is the smallest part for a bad one.
// A link that will flap is at first a link that is down.
bool IsRight(const Incident& incident, const Injected& fault) {
  const bool cause = incident.cause == fault.cause ||
                     (fault.cause == "link.flap"_cause && incident.cause == "link.down"_cause);
  return cause &&
         (incident.part.text() == fault.part || (fault.cause == "nvlink.degraded"_cause &&
                                                 fault.part.contains(After(incident.part.text(), "gpu"))));
}

int Latency(int seeds, std::string_view only) {
  int failures = 0;
  fmt::print("{:<18} {:>6} {:>6} {:>7} {:>6}\n", "cause", "median", "worst", "missed", "wrong");
  for (const CauseId& cause : SimulatedCauses()) {
    // These open no incident under their own cause: the job was ended from outside, or only its own output
    // accuses hardware.
    if (BuiltInCatalogue()[cause].Is(CauseClass::kOutsideEnding) || cause == "storage.error"_cause ||
        cause == "gpu.corruption"_cause)
      continue;
    std::vector<double> delays;
    int missed = 0;
    int wrong = 0;
    for (int seed = 1; seed <= seeds && (only.empty() || only == cause.name()); ++seed) {
      std::vector<double> counters;
      LiveFleet fleet({.seed = static_cast<std::uint64_t>(seed),
                       .hosts = 4,
                       .gpus_per_host = 8,
                       .minutes = 30,
                       .faults = {cause},
                       .onset = kEarliestOnset + 37.3 * seed},
                      {}, counters);
      const Injected fault = fleet.injected().front();
      if (!fault.onset) break;
      BenchServer server;
      std::optional<Time> found;
      std::set<std::string> mistakes;
      // It goes on a little, to see whether a second incident follows.
      while (fleet.now() < found.value_or(*fault.onset + kPatience) + 45s) {
        server.Step(fleet);
        for (const Incident& incident : server.Incidents()) {
          if (IsRight(incident, fault) && !found) found = server.now;
          if (!IsRight(incident, fault) &&
              mistakes.insert(std::string(incident.cause.name()) + incident.part.text()).second)
            fmt::print(stderr, "{} seed {}: at {:+.0f} s, {} on {}\n", cause.name(), seed,
                       Seconds(server.now - *fault.onset), incident.cause.name(), incident.part.text());
        }
      }
      if (found) delays.push_back(Seconds(*found - *fault.onset));
      missed += found ? 0 : 1;
      wrong += mistakes.empty() && server.Incidents().size() <= 1 ? 0 : 1;
    }
    if (delays.empty() && missed == 0) continue;
    std::ranges::sort(delays);
    if (delays.empty()) delays.push_back(0);
    fmt::print("{:<18} {:>6.1f} {:>6.1f} {:>7} {:>6}\n", cause.name(), delays[delays.size() / 2],
               delays.back(), missed, wrong);
    std::ignore = std::fflush(stdout);
    failures += missed + wrong;
  }
  return failures == 0 ? 0 : 1;
}

// The seed picks the host. Only some of these faults are large enough for a detector to flag that host.
int Whole(int hosts, std::string_view only) {
  constexpr double kFaint = 0.03;
  int failures = 0;
  std::uint64_t seed = 0;
  fmt::print("{:<18} {:>10} {:>6} {:>6} {:>10} {:>10}\n", "cause", "host", "found", "wrong", "diagnoses",
             "explain, s");
  for (const CauseId& cause : {"gpu.thermal"_cause, "gpu.power"_cause, "host.cpu"_cause, "storage.slow"_cause,
                               "link.errors"_cause}) {
    ++seed;
    if (!only.empty() && only != cause.name()) continue;
    std::vector<double> counters;
    LiveFleet fleet(
        {.seed = seed, .hosts = hosts, .minutes = 14, .faults = {cause}, .slowdown = kFaint, .onset = 400},
        {.scrape_seconds = 15, .inspect_every = 6}, counters);
    const Injected fault = fleet.injected().front();
    const auto is_right = [&](const Incident& incident) { return IsRight(incident, fault); };
    BenchServer server;
    while (!fleet.done() && std::ranges::none_of(server.Incidents(), is_right)) server.Step(fleet);
    const std::vector<Incident> incidents = server.Incidents();
    const bool found = std::ranges::any_of(incidents, is_right);
    const auto wrong = std::ranges::count_if(incidents, std::not_fn(is_right));
    const Time began = MonotonicTime();
    const bool agrees = server.Get("/api/v1/explain?job=4471").body.contains(fault.part);
    fmt::print("{:<18} {:>10} {:>6} {:>6} {:>10} {:>10.2f}{}\n", cause.name(), fault.host,
               found ? FormatDuration(server.now - fault.onset.value_or(server.now)) : "no", wrong,
               server.monitor().diagnosis_scheduler.counters().diagnoses.load(),
               Seconds(MonotonicTime() - began), agrees ? "" : "  explain does not name it");
    std::ignore = std::fflush(stdout);
    failures += found && agrees && wrong == 0 ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}

int Healthy(int hours, int interval) {
  std::vector<double> counters;
  LiveFleet fleet({.hosts = 64, .minutes = 60 * hours}, {.scrape_seconds = interval, .inspect_every = 6},
                  counters);
  BenchServer server;
  while (!fleet.done()) server.Step(fleet);
  for (const std::string& line : server.logged) fmt::print(stderr, "{}\n", line);
  Monitor& monitor = server.monitor();
  std::ignore = monitor.samples.Seal();
  const auto samples = static_cast<double>(monitor.samples.counters().stored);
  fmt::print(
      "512 GPUs, {} h at {} s: {} incidents, {} warnings, {} diagnoses, {:.0f} samples of {:.2f} bytes\n",
      hours, interval, server.Incidents().size(),
      monitor.incidents.Recent().size() - server.Incidents().size(),
      monitor.diagnosis_scheduler.counters().diagnoses.load(), samples,
      static_cast<double>(BytesUnder(server.folder() + "/samples")) / samples);
  return server.Incidents().empty() ? 0 : 1;
}

}  // namespace
}  // namespace walkdown

int main(int count, char** arguments) try {
  std::vector<std::string_view> words(arguments + 1, arguments + count);
  words.resize(3);
  const int amount = walkdown::ParseInt(words[1]).value_or(1);
  if (words[0] == "latency") return walkdown::Latency(amount, words[2]);
  if (words[0] == "healthy") return walkdown::Healthy(amount, walkdown::ParseInt(words[2]).value_or(15));
  if (words[0] == "whole") return walkdown::Whole(amount, words[2]);
  throw std::invalid_argument("expected latency, healthy or whole");
} catch (const std::exception& failure) {
  std::ignore = std::fputs(failure.what(), stderr);
  return 2;
}
