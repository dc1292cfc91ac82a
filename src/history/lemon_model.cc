#include "history/lemon_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace walkdown::inline history {
namespace {

// From a loss in 250 hours, or in 250 starts, to nearly every attempt.
constexpr std::array kHarmSizes{0.004, 0.01, 0.025, 0.06, 0.15, 0.4, 1.0, 3.0};
constexpr std::array kSharesAsHostFault{0.03, 0.35, 0.95};
constexpr std::array kShapes{Harm::Shape::kSteady, Harm::Shape::kFading, Harm::Shape::kAtStart};
constexpr double kFadingHours = 0.25;
constexpr double kStartHours = 0.08;
// Few lemons mend by themselves.
constexpr double kChanceOfLasting = 0.8;
constexpr double kSureOfRecovery = 0.9;

using BySlice = std::array<double, kSlices + 1>;  // Sums up to each slice.

void Accumulate(BySlice& sums) { std::partial_sum(sums.begin(), sums.end(), sums.begin()); }

double HazardOfShape(Harm::Shape shape, double hours) {
  switch (shape) {
    case Harm::Shape::kFading: return 1 / (hours + kFadingHours);
    case Harm::Shape::kAtStart: return std::exp(-hours / kStartHours) / kStartHours;
    case Harm::Shape::kSteady: break;
  }
  return 1;
}

double ExposureToShape(Harm::Shape shape, double hours) {
  switch (shape) {
    case Harm::Shape::kFading: return std::log1p(hours / kFadingHours);
    case Harm::Shape::kAtStart: return -std::expm1(-hours / kStartHours);
    case Harm::Shape::kSteady: break;
  }
  return hours;
}

// Whether some spell has clearly more than is expected.
bool HasExcess(BySlice counted, BySlice expected) {
  constexpr double kLeastLogRatio = 3;
  Accumulate(counted);
  Accumulate(expected);
  for (std::size_t first = 0; first < kSlices; ++first) {
    for (std::size_t end = first + 1; end <= kSlices; ++end) {
      const double seen = counted.at(end) - counted.at(first);
      const double usual = std::max(expected.at(end) - expected.at(first), 1e-9);
      if (seen >= 3 && seen > (1 + kLeastExcess) * usual &&
          seen * std::log(seen / usual) - (seen - usual) > kLeastLogRatio)
        return true;
    }
  }
  return false;
}

bool IsWorthTesting(std::span<const HostTrial> trials) {
  BySlice lost{};
  BySlice expected{};
  BySlice faults{};
  BySlice expected_faults{};
  for (const HostTrial& one : trials) {
    const std::size_t place = one.trial->slice + 1U;
    lost.at(place) += one.lost ? 1 : 0;
    expected.at(place) += one.trial->expected;
    faults.at(place) += one.lost && one.trial->loss >= Trial::Loss::kOfSomeHost ? 1 : 0;
    expected_faults.at(place) += one.trial->expected_faults;
  }
  return HasExcess(lost, expected) || HasExcess(faults, expected_faults);
}

// By how much a harm of size one multiplies the hazard of a loss, less one.
struct AddedHazard {
  std::size_t slice = 0;
  double ratio = 0;
};

// One logarithm for many losses.
void AddLogRatios(std::span<const AddedHazard> losses, double size, BySlice& log_ratios) {
  constexpr double kLargestProduct = 1e100;
  double product = 1;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    product *= 1 + size * losses[i].ratio;
    if (product > kLargestProduct || i + 1 == losses.size() || losses[i + 1].slice != losses[i].slice)
      log_ratios.at(losses[i].slice + 1) += std::log(std::exchange(product, 1));
  }
}

// A sum of terms that are given by their logarithms.
class LogSum {
 public:
  void Add(double log_term) {
    constexpr double kNegligible = -20;
    if (log_term > log_scale_) {
      sum_ = sum_ * std::exp(log_scale_ - log_term) + 1;
      log_scale_ = log_term;
    } else if (log_term - log_scale_ > kNegligible) {
      sum_ += std::exp(log_term - log_scale_);
    }
  }
  double Log() const { return log_scale_ + std::log(sum_); }
  double log_largest() const { return log_scale_; }

 private:
  double log_scale_ = -std::numeric_limits<double>::max();
  double sum_ = 0;
};

struct Weighing {
  LogSum all;
  LogSum lasting;
  Harm likeliest;
  double log_likeliest = -std::numeric_limits<double>::max();

  // `log_ratios` are of the record with the harm to the record without it.
  void AddSpells(Harm harm, const BySlice& log_ratios) {
    constexpr double kHarms = kShapes.size() * kHarmSizes.size() * kSharesAsHostFault.size();
    constexpr double kSpellsThatEnd = kSlices * (kSlices - 1) / 2.0;
    const double if_lasting = std::log(kChanceOfLasting / kSlices / kHarms);
    const double if_ending = std::log((1 - kChanceOfLasting) / kSpellsThatEnd / kHarms);
    // Over the slices so far, of where a spell may begin.
    LogSum beginnings;
    for (harm.last_slice = 0; harm.last_slice < kSlices; ++harm.last_slice) {
      if (-log_ratios.at(harm.last_slice) > beginnings.log_largest()) harm.first_slice = harm.last_slice;
      beginnings.Add(-log_ratios.at(harm.last_slice));
      const bool lasts = harm.last_slice == kSlices - 1;
      const double to_end = log_ratios.at(harm.last_slice + 1) + (lasts ? if_lasting : if_ending);
      if (to_end + beginnings.log_largest() > log_likeliest)
        std::tie(likeliest, log_likeliest) = std::pair(harm, to_end + beginnings.log_largest());
      all.Add(to_end + beginnings.Log());
      if (lasts) lasting.Add(to_end + beginnings.Log());
    }
  }
};

}  // namespace

double Harm::HazardIn(const HostTrial& one) const {
  const bool shows = one.trial->loss >= Trial::Loss::kOfSomeHost;
  return size * one.share * HazardOfShape(shape, one.trial->hours) *
         (shows ? as_host_fault : 1 - as_host_fault);
}

HostTest TestHost(std::span<const HostTrial> trials) {
  if (!IsWorthTesting(trials)) return {.log_odds = -std::numeric_limits<double>::infinity()};
  std::vector<HostTrial> losses;
  std::ranges::copy_if(trials, std::back_inserter(losses), &HostTrial::lost);
  Weighing weighing;
  for (const Harm::Shape shape : kShapes) {
    BySlice exposure{};
    for (const HostTrial& one : trials)
      exposure.at(one.trial->slice + 1U) += one.share * ExposureToShape(shape, one.trial->hours);
    for (const double as_host_fault : kSharesAsHostFault) {
      std::vector<AddedHazard> added;
      added.reserve(losses.size());
      for (const HostTrial& one : losses)
        added.push_back({one.trial->slice, Harm{shape, 1, as_host_fault}.HazardIn(one) / one.trial->hazard});
      for (const double size : kHarmSizes) {
        BySlice log_ratios{};
        std::ranges::transform(exposure, log_ratios.begin(), [&](double exposed) { return -size * exposed; });
        AddLogRatios(added, size, log_ratios);
        Accumulate(log_ratios);
        weighing.AddSpells({shape, size, as_host_fault}, log_ratios);
      }
    }
  }
  return {weighing.all.Log(), weighing.likeliest,
          weighing.lasting.Log() - weighing.all.Log() < std::log(1 - kSureOfRecovery)};
}

}  // namespace walkdown::inline history
