#include "detect/outliers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.h"
#include "diagnose/triggers.h"

namespace walkdown::inline detect {
namespace {

// Any difference beyond this is plain, so no one signal crowds the others out.
constexpr double kPlainDeviations = 20;
// Equal parts agree no better than this, even where their readings happen to.
constexpr double kLeastSpread = 0.003;
// With more that differ in the same way, it is a kind of host and no fault.
constexpr std::size_t kMostStandingOut = 4;

enum class Side : std::int8_t { kBelow = -1, kAbove = 1 };

// One figure of each device that has the signal.
struct Figures {
  std::vector<std::size_t> devices;
  std::vector<double> values;
  double least_spread = 0;
  bool lasting = false;
};

void RankFigures(const Figures& figures, Side side, std::vector<Oddness>& oddness) {
  const double median = Median(figures.values).value_or(0);
  const double spread = std::max({RobustDeviation(figures.values).value_or(0),
                                  kLeastSpread * std::abs(median), figures.least_spread, 1e-9});
  std::vector<std::pair<double, std::size_t>> departures;
  for (std::size_t i = 0; i < figures.values.size(); ++i) {
    const double deviations = (side == Side::kAbove ? 1 : -1) * (figures.values[i] - median) / spread;
    if (deviations > 1) departures.emplace_back(deviations, figures.devices[i]);
  }
  std::ranges::sort(departures, std::greater());
  const bool rare =
      departures.size() <= kMostStandingOut || departures[kMostStandingOut].first < kPlainDeviations / 2;
  double place = 0;
  for (const auto& [deviations, device] : departures) {
    Oddness& own = oddness[device];
    own.score = std::max(own.score, static_cast<float>(std::min(deviations, kPlainDeviations) / ++place));
    own.stands_out = own.stands_out || (figures.lasting && rare && deviations >= kPlainDeviations);
  }
}

using Holders = std::vector<std::pair<std::size_t, const DeviceSummary::Extremes*>>;

void RankSignal(const Trigger& trigger, const Holders& holders, std::vector<Oddness>& oddness) {
  const auto rank = [&](Side side, double least_spread, bool lasting, auto value) {
    Figures figures{.least_spread = least_spread, .lasting = lasting};
    for (const auto& [device, extremes] : holders) {
      figures.devices.push_back(device);
      figures.values.push_back(static_cast<double>(value(*extremes)));
    }
    RankFigures(figures, side, oddness);
  };
  const bool rises = trigger.test == TriggerTest::kRises || trigger.test == TriggerTest::kExceeds;
  for (const auto figure : {DeviceSummary::kRecent, DeviceSummary::kUsual, DeviceSummary::kChange}) {
    // What is usually near zero has no ratio to its past.
    if (rises && figure == DeviceSummary::kChange) continue;
    const bool lasting = figure == DeviceSummary::kUsual;
    // The GPU that the others wait for does more work than they, and one that waits for its input less.
    if (!rises) rank(Side::kBelow, 0, lasting, [&](const auto& one) { return one.lowest.at(figure); });
    if (trigger.test != TriggerTest::kFalls)
      rank(Side::kAbove, rises ? trigger.floor / kPlainDeviations : 0, lasting,
           [&](const auto& one) { return one.highest.at(figure); });
  }
  // Seven GPUs among eights.
  rank(Side::kBelow, 0, false, [](const auto& one) { return one.series; });
}

}  // namespace

void DeviceSummary::Add(Signal signal, SeriesLevel level) {
  const std::array<float, kFigures> figures{level.recent, level.usual,
                                            level.usual > 0 ? std::min(level.recent / level.usual, 1e6F) : 1};
  auto known = std::ranges::find(signals_, signal, &Extremes::signal);
  if (known == signals_.end()) known = signals_.insert(known, {signal, 0, figures, figures});
  ++known->series;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    known->lowest.at(i) = std::min(known->lowest.at(i), figures.at(i));
    known->highest.at(i) = std::max(known->highest.at(i), figures.at(i));
  }
}

std::vector<Oddness> CompareDevices(const std::vector<DeviceSummary>& devices) {
  std::map<Signal, Holders> by_signal;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    for (const DeviceSummary::Extremes& extremes : devices[i].signals())
      by_signal[extremes.signal].emplace_back(i, &extremes);
  }
  std::vector<Oddness> oddness(devices.size());
  for (const auto& [signal, holders] : by_signal) RankSignal(TriggerOf(signal), holders, oddness);
  return oddness;
}

}  // namespace walkdown::inline detect
