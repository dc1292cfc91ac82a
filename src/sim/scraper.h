#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/incident.h"

namespace walkdown::inline sim {

struct Target {
  std::vector<std::pair<std::string, std::string>> labels;
  std::function<bool(SimSeconds)> answers;  // Whether a scrape at that time succeeds.
  std::optional<SimSeconds> counters_cleared;

  Target With(std::vector<std::pair<std::string, std::string>> more) const;
};

// In seconds.
struct Scrapes {
  int first = 0;
  int before = 0;
  int interval = 0;
};

// Samples functions of time, a series at a time.
class Scraper {
 public:
  using Function = std::function<double(SimSeconds)>;
  using Samples = std::vector<std::pair<SimSeconds, double>>;
  using Write = std::function<void(std::string_view name, const Target& target, const Samples& samples)>;

  // `totals` has the counters in the order of their calls, so that another scraper can go on from them.
  Scraper(Scrapes scrapes, std::vector<double>& totals, Write write)
      : scrapes_(scrapes), totals_(totals), write_(std::move(write)) {}

  void Gauge(std::string_view name, const Target& target, const Function& value);
  // Integrates `rate`.
  void Counter(std::string_view name, const Target& target, double initial, const Function& rate);

 private:
  Scrapes scrapes_;
  std::vector<double>& totals_;
  Write write_;
  std::size_t counters_ = 0;
};

}  // namespace walkdown::inline sim
