#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/incident.h"

namespace walkdown {

struct Target {
  std::vector<std::pair<std::string, std::string>> labels;
  std::function<bool(SimSeconds)> answers;  // Whether a scrape at that time succeeds.
  std::optional<SimSeconds> counters_cleared;

  Target With(std::vector<std::pair<std::string, std::string>> more) const;
};

// Samples functions of time every 30 s, and writes the series in one of Prometheus's encodings.
class Scraper {
 public:
  using Function = std::function<double(SimSeconds)>;

  Scraper(const Incident& incident, const AppendToFile& append);

  void Gauge(std::string_view name, const Target& target, const Function& value);
  // Integrates `rate`, a second at a time.
  void Counter(std::string_view name, const Target& target, double initial, const Function& rate);
  void Finish();

 private:
  using Samples = std::vector<std::pair<SimSeconds, double>>;
  void Write(std::string_view name, const Target& target, const Samples& samples);

  const Incident& incident_;
  const AppendToFile& append_;
  std::string path_;
  bool first_series_ = true;
};

}  // namespace walkdown
