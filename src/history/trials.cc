#include "history/trials.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "diagnose/catalogue.h"

namespace walkdown::inline history {
namespace {

// Scripts fail in their first minutes, so the hazard has a level for each of these ages, in hours. With
// fewer, a host that ran many jobs seems to explain the shape of the hazard within one.
constexpr auto kAgeStarts =
    std::to_array<double>({0, 0.004, 0.008, 0.016, 0.03, 0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8, 24});
constexpr std::size_t kYoungAges = 8;
// A group of attempts starts from this many failures at the usual rate.
constexpr double kPriorFailures = 2;
constexpr int kFittingRounds = 3;
// Half a fault in the time for which Meta's clusters had one, at 5 per 1,000 host-days (arXiv 2410.21680).
constexpr double kPriorHostFaults = 0.5;
constexpr double kPriorHostHours = 2400;

Trial::Loss LossOf(const AttemptRow& row, bool blamed) {
  const AttemptResult& result = *row.result;
  if (blamed) return Trial::Loss::kOfBlamed;
  if (!row.Failed()) return Trial::Loss::kNone;
  if (row.ending == Ending::kNodeFailure) return Trial::Loss::kOfSomeHost;
  // Its code would have failed anywhere, or something that all hosts share did.
  const bool elsewhere =
      !result.cause.empty() &&
      (result.rerun == Rerun::kFailsAgain ||
       (IsOfCluster(result) && result.host.empty() && CatalogueInUse()[result.cause].drain == Drain::kNever));
  return elsewhere || row.ending == Ending::kOutOfMemory ? Trial::Loss::kNone : Trial::Loss::kUnexplained;
}

std::size_t AgeOf(double hours) {
  return static_cast<std::size_t>(std::ranges::upper_bound(kAgeStarts, hours) - kAgeStarts.begin()) - 1;
}

// The number of each trial's group.
struct Grouping {
  std::vector<std::uint32_t> of_trial;
  std::size_t count = 0;
};

// Equal names are one text, so their addresses tell them apart.
const void* AddressOf(std::string_view name) { return name.begin(); }

auto ScriptOf(const Trial& trial) {
  return std::pair(AddressOf(trial.row->user), AddressOf(trial.row->name));
}

void LinkRetries(std::vector<Trial>& trials) {
  constexpr Duration kRetriedWithin = 6h;
  absl::flat_hash_map<std::pair<const void*, const void*>, std::vector<const Trial*>> failures;
  for (const Trial& trial : trials) {
    if (trial.loss == Trial::Loss::kUnexplained) failures[ScriptOf(trial)].push_back(&trial);
  }
  for (Trial& trial : trials) {
    const auto own = failures.find(ScriptOf(trial));
    if (own == failures.end() || !trial.life) continue;
    auto after = std::ranges::upper_bound(own->second, trial.life->from, {}, &Trial::End);
    while (after != own->second.begin() && *std::prev(after) == &trial) --after;
    if (after != own->second.begin() && (*std::prev(after))->End() > trial.life->from - kRetriedWithin)
      trial.retries = *std::prev(after);
  }
}

template <typename KeyOf>
Grouping GroupTrials(const std::vector<Trial>& trials, const KeyOf& key_of) {
  absl::flat_hash_map<std::invoke_result_t<KeyOf, const Trial&>, std::uint32_t> numbers;
  Grouping grouping;
  for (const Trial& trial : trials)
    grouping.of_trial.push_back(
        numbers.try_emplace(key_of(trial), static_cast<std::uint32_t>(numbers.size())).first->second);
  grouping.count = numbers.size();
  return grouping;
}

// The unexplained failures at some ages. The hazard is a level for the age, times a factor for each group.
class AgeFit {
 public:
  AgeFit(std::vector<Trial>& trials, std::size_t first_age, std::size_t end_age)
      : trials_(trials), first_age_(first_age), end_age_(end_age), factors_(trials.size(), 1) {
    for (const Trial& trial : trials) {
      const std::size_t age = AgeOf(trial.hours);
      const bool failed = trial.loss == Trial::Loss::kUnexplained && age >= first_age && age < end_age;
      lives_.push_back({static_cast<float>(trial.hours - kAgeStarts.at(age)), static_cast<std::uint8_t>(age),
                        failed, !trial.on_lemon});
    }
  }

  void Run(std::span<const Grouping> wide, const Grouping& names) {
    std::vector<std::vector<double>> factors;
    for (const Grouping& grouping : wide) factors.emplace_back(grouping.count, 1.0);
    for (int round = 0; round < kFittingRounds; ++round) {
      FitLevels();
      for (std::size_t i = 0; i < wide.size(); ++i) FitFactors(wide[i], factors[i]);
    }
    const std::vector<Tally> tallies = TallyBy(names);
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      Trial& trial = trials_[i];
      // Most names have few attempts, and one's own failure must not excuse it.
      const Tally& all = tallies[names.of_trial[i]];
      const Tally own = TallyOf(i);
      const double factor = factors_[i] * (kPriorFailures + all.failed - own.failed) /
                            (kPriorFailures + all.expected - own.expected);
      trial.expected += factor * ExposureOf(lives_[i]);
      if (lives_[i].failed) trial.hazard = factor * levels_.at(lives_[i].age);
    }
  }

 private:
  struct Tally {
    double failed = 0;
    double expected = 0;
  };

  // What the fit reads of a trial, many times over.
  struct Life {
    float hours_at_last_age = 0;
    std::uint8_t age = 0;
    bool failed = false;
    bool usual = false;
  };

  // The failures to expect of it with a factor of one.
  double ExposureOf(const Life& life) const {
    return exposures_before_.at(life.age) + levels_.at(life.age) * life.hours_at_last_age;
  }

  Tally TallyOf(std::size_t i) const {
    const Life& life = lives_[i];
    return life.usual ? Tally{life.failed ? 1.0 : 0.0, factors_[i] * ExposureOf(life)} : Tally();
  }

  std::vector<Tally> TallyBy(const Grouping& grouping) const {
    std::vector<Tally> tallies(grouping.count);
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      const Tally own = TallyOf(i);
      tallies[grouping.of_trial[i]].failed += own.failed;
      tallies[grouping.of_trial[i]].expected += own.expected;
    }
    return tallies;
  }

  void FitLevels() {
    std::array<Tally, kAgeStarts.size()> tallies{};
    std::array<double, kAgeStarts.size()> ended{};
    for (std::size_t i = 0; i < lives_.size(); ++i) {
      const Life& life = lives_[i];
      if (!life.usual) continue;
      tallies.at(life.age).failed += life.failed ? 1 : 0;
      tallies.at(life.age).expected += factors_[i] * life.hours_at_last_age;
      ended.at(life.age) += factors_[i];
    }
    double older = std::accumulate(ended.begin(), ended.end(), 0.0);
    for (std::size_t age = 0; age < kAgeStarts.size(); ++age) {
      const bool is_last = age + 1 == kAgeStarts.size();
      const double length = is_last ? kAgeStarts.back() : kAgeStarts.at(age + 1) - kAgeStarts.at(age);
      older = std::max(0.0, older - ended.at(age));
      if (age >= first_age_ && age < end_age_)
        levels_.at(age) = (tallies.at(age).failed + 1) / (tallies.at(age).expected + (older + 1) * length);
      if (!is_last) exposures_before_.at(age + 1) = exposures_before_.at(age) + levels_.at(age) * length;
    }
  }

  void FitFactors(const Grouping& grouping, std::vector<double>& factors) {
    const std::vector<Tally> tallies = TallyBy(grouping);
    std::vector<double> changes;
    for (std::size_t group = 0; group < grouping.count; ++group) {
      const double fitted = (kPriorFailures + tallies[group].failed) /
                            (kPriorFailures + tallies[group].expected / factors[group]);
      changes.push_back(fitted / std::exchange(factors[group], fitted));
    }
    for (std::size_t i = 0; i < trials_.size(); ++i) factors_[i] *= changes[grouping.of_trial[i]];
  }

  std::vector<Trial>& trials_;
  std::size_t first_age_;
  std::size_t end_age_;
  std::vector<Life> lives_;
  std::array<double, kAgeStarts.size()> levels_{};
  std::array<double, kAgeStarts.size()> exposures_before_{};
  std::vector<double> factors_;  // Of each trial: the product of its groups'.
};

void FitHostFaults(std::vector<Trial>& trials) {
  double faults = kPriorHostFaults;
  double host_hours = kPriorHostHours;
  for (const Trial& trial : trials) {
    if (trial.on_lemon) continue;
    faults += trial.loss >= Trial::Loss::kOfSomeHost ? 1 : 0;
    host_hours += trial.hours * static_cast<double>(trial.row->hosts.size());
  }
  // The prior must not lower the rate of a fleet, or a choice of logs, that is full of faults.
  const double own_hours = host_hours - kPriorHostHours;
  const double rate =
      std::max(faults / host_hours, own_hours > 0 ? (faults - kPriorHostFaults) / own_hours : 0);
  for (Trial& trial : trials) {
    const double of_all = rate * static_cast<double>(trial.row->hosts.size());
    trial.expected = trial.expected_faults = of_all * trial.hours;
    trial.hazard = trial.loss == Trial::Loss::kOfBlamed ? rate : of_all;
  }
}

}  // namespace

std::vector<Trial> TrialsOf(const JobHistory& history) {
  constexpr Duration kShortest = 1s;
  std::vector<Trial> trials;
  std::optional<Interval> period;
  for (const AttemptRow& row : history.rows) {
    const std::optional<HostNumber> blamed = history.BlamedHost(row);
    if (row.hosts.empty() || (row.within_next && !blamed)) continue;
    trials.push_back(
        {.row = &row,
         .life = row.start ? std::optional(Interval{*row.start, *row.start + row.elapsed}) : std::nullopt,
         .hours = Seconds(std::max(row.elapsed, kShortest)) / 3600,
         .blamed = blamed.value_or(0),
         .loss = LossOf(row, blamed.has_value())});
    if (const std::optional<Time> end = row.End()) period = Including(period, *end);
  }
  std::ranges::stable_sort(trials, {}, &Trial::End);
  for (Trial& trial : trials) {
    if (trial.life && period)
      trial.slice = static_cast<std::uint8_t>(Seconds(trial.End() - period->from) /
                                              Seconds(period->Length() + 1s) * kSlices);
  }
  LinkRetries(trials);
  return trials;
}

void FitUsualHazards(std::vector<Trial>& trials) {
  FitHostFaults(trials);
  const auto wait_since_failure = [](const Trial& trial) {
    if (trial.retries == nullptr || !trial.life) return 0;
    return trial.retries->End() > trial.life->from - 10min ? 1 : 2;
  };
  const std::array wide{
      GroupTrials(trials, [](const Trial& trial) { return AddressOf(trial.row->user); }),
      GroupTrials(trials, [](const Trial& trial) { return AddressOf(trial.row->partition); }),
      GroupTrials(trials, [](const Trial& trial) { return std::bit_width(trial.row->hosts.size()); }),
      GroupTrials(trials, wait_since_failure)};
  const Grouping names = GroupTrials(trials, ScriptOf);
  AgeFit(trials, 0, kYoungAges).Run(wide, names);
  AgeFit(trials, kYoungAges, kAgeStarts.size()).Run(wide, names);
}

}  // namespace walkdown::inline history
