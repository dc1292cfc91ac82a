#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "live/monitor.h"
#include "server/metric.h"

namespace walkdown::inline server {

// Scrapes the configured targets. Several threads may call ScrapeOne at once.
class TargetScraper {
 public:
  TargetScraper(Monitor& monitor, Clock now, Log log)
      : monitor_(monitor), now_(std::move(now)), log_(std::move(log)) {}

  // Reads the configuration and the target files. A file that is broken keeps its last targets.
  void Discover();
  // False when no target is due.
  bool ScrapeOne();
  void AddMetrics(std::vector<Metric>& metrics);

 private:
  using TargetLabels = std::map<std::string, std::string>;
  struct Target {
    std::shared_ptr<const ServerConfig> config;  // Holds the job.
    const ScrapeJob* job = nullptr;
    std::string address;
    HttpSend send;
    Time due;
    bool busy = false;
    std::optional<bool> up;
  };

  std::vector<TargetGroup> GroupsIn(const std::string& pattern);
  Result<void> Scrape(const TargetLabels& labels, const Target& target, Time time);

  Monitor& monitor_;
  Clock now_;
  Log log_;
  std::mutex mutex_;
  std::map<TargetLabels, std::shared_ptr<Target>> targets_;
  Time next_due_;
  // Only Discover uses these.
  std::map<std::string, std::vector<TargetGroup>> files_;
  std::map<std::string, std::string> complaints_;
};

// The samples of a page in Prometheus's text format, with the target's labels.
Result<SampleBatch> ReadScrapedPage(std::string_view page, const std::map<std::string, std::string>& target,
                                    Time time, bool honor_labels = false);

}  // namespace walkdown::inline server
