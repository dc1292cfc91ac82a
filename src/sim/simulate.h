// A seeded GPU fleet that runs one job, breaks as told, and writes the files that its tools would.
// Its numbers describe hardware. It cannot see the rules, and shares no threshold with them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "model/catalogue/cause_id.h"
#include "model/verdict/injected.h"

namespace walkdown::inline sim {

enum class MetricsEncoding : std::uint8_t { kOpenMetrics, kQuery, kExport };

enum class FaultCourse : std::uint8_t { kSteady, kCreeps, kComesAndGoes };

// Each has tensor parallelism inside its hosts, and data parallelism between them.
enum class Parallelism : std::uint8_t {
  kTensor,
  kPipeline,  // Two stages, each with rings of its own. The last also computes the loss.
  kExpert,    // An all-to-all among all ranks, to which each comes with another load.
};

// How the site and the job differ from the tidy ones.
struct Site {
  Duration utc_offset{};  // Of the times that logs and Slurm print without a zone.
  bool nccl_info = true;
  bool inspector = true;
  bool progress_bar = false;  // In place of a line for each step.
  bool requeued = false;      // The log begins with an attempt that died on another host.
  bool kubernetes = false;
  bool neighbour = false;  // Another job runs on the spare host, and sends across the same fabric.
  Parallelism parallelism = Parallelism::kTensor;
};

struct Scenario {
  std::uint64_t seed = 1;
  int hosts = 8;  // In the job. One idle spare is added.
  int gpus_per_host = 8;
  int minutes = 36;
  std::vector<CauseId> faults;
  std::optional<double> slowdown;
  MetricsEncoding encoding = MetricsEncoding::kExport;
  bool transcripts = false;
  bool look_alikes = true;
  std::optional<double> onset;    // In seconds from the start. By default, drawn from the seed.
  std::optional<double> removed;  // When a filter is taken away again.
  bool serving = false;           // The work is an inference service: no ranks, steps or scheduler.
  int job_id = 4471;
  std::optional<Time> start;
  std::optional<std::uint64_t> fleet_seed;  // For the same hardware under another seed.

  // These shape the files of a large fleet. A live fleet has options of its own.
  int idle_hosts = 0;  // Beyond the spare. They and their leaves have inventory and wiring, and no telemetry.
  int scrape_seconds = 30;
  int inspect_every = 6;               // Steps from one that NCCL Inspector records to the next.
  std::optional<int> capture_seconds;  // Of sFlow, up to the end of the job's progress. By default, all.

  Site site;
  std::optional<double> step_noise;  // The deviation of a step's work, as a fraction. By default, none.
  FaultCourse course = FaultCourse::kSteady;  // Of each fault that can have it.
  std::optional<CauseId> coincidence;         // A harmless fault that begins with the first real one.
  Duration uptime = std::chrono::days(21);    // Of the hosts, when the metrics begin.
};

// Draws from the scenario's seed an untidy site, a course and a coincidence.
Scenario Roughened(Scenario scenario);

// The causes that a scenario may have as faults.
std::vector<CauseId> SimulatedCauses();

// Called with each piece of each file, in order.
using AppendToFile = std::function<void(const std::string& path, std::string_view bytes)>;

// Fails, before writing anything, on a scenario that cannot be built.
Result<std::vector<Injected>> Simulate(const Scenario& scenario, const AppendToFile& append);

}  // namespace walkdown::inline sim
