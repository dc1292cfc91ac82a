#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/pace.h"
#include "base/log.h"
#include "collect/sampler.h"
#include "export/cost.h"
#include "export/encode/page.h"
#include "export/gpu_health.h"
#include "export/reduce/output_reducer.h"
#include "export/spool/outbox.h"

namespace walkdown::inline agent {

// Samples a node, and hands what it reads to its page and its destinations.
class Agent {
 public:
  struct CollectorReport {
    std::string_view name;
    CollectorState state{};
    std::string detail;

    bool operator==(const CollectorReport&) const = default;
  };

  struct Health {
    bool sampling = false;  // False when its own loop is stuck.
    std::vector<CollectorReport> collectors;
    std::vector<std::string> troubles;
  };

  // It has read the node when it returns.
  static Result<std::unique_ptr<Agent>> Start(Machine machine,
                                              std::span<const CollectorInfo* const> collectors,
                                              const Log& log);
  Agent(std::shared_ptr<const Machine> machine, std::span<const CollectorInfo* const> collectors,
        std::unique_ptr<Outbox> outbox, Log log);

  // These two are for one thread. A collector that outlasts `patience` is heard in a later tick.
  void Tick(Duration patience);
  // Takes a last sample, and sends what is left. False when some of it is still in the spool.
  bool Stop(std::chrono::steady_clock::time_point until);

  std::string Page();
  Health health() const;
  SharedEnricher enricher() const;
  const Machine& machine() const { return *machine_; }
  // Null when it pushes nowhere.
  Outbox* outbox() const { return outbox_.get(); }

 private:
  using Measurements = std::shared_ptr<const std::vector<Measurement>>;

  void Sample(bool all, Duration patience);
  CollectorOutput OwnOutput(bool reports_changed);
  bool NoteReports();
  void PublishReduced(bool all);
  void Publish(std::size_t collector, std::string_view name, CollectorOutput& collected);

  std::shared_ptr<const Machine> machine_;
  Log log_;
  std::unique_ptr<Outbox> outbox_;
  Sampler sampler_;
  SamplingPace pace_;
  GpuHealth gpu_health_;
  CostMeter cost_;
  Every push_;
  Every repeat_reports_{10min};
  std::shared_ptr<const NodeFacts> node_;
  std::vector<Measurement> identity_;
  std::vector<LabelSet> collector_labels_;
  LabelSet host_;
  std::optional<OutputReducer> reducer_;
  SharedEnricher plain_;  // It adds nothing to what the reducer gives.

  mutable std::mutex mutex_;  // For the next four, which only the ticking thread changes.
  SharedEnricher enricher_;
  std::vector<Measurements> shown_;
  std::vector<CollectorReport> reports_;
  Duration ticked_{};

  std::mutex page_mutex_;
  MetricsPage page_;
};

}  // namespace walkdown::inline agent
