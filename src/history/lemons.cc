#include "history/lemons.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "history/lemon_model.h"

/// @rules When `history` names a lemon
/// 1. An attempt's usual chance of failing comes from its age, user, name, size and partition, and from
///    whether it is a retry. An error that would recur anywhere, such as running out of memory, counts
///    against no host. A fault that a diagnosis puts on one host counts against only that one.
/// 2. walkdown computes how much likelier each host's record is if, from some day on, the host added to the
///    hazard of its jobs. The odds must exceed 50 times the number of hosts.
/// 3. One crash under many jobs is one failure. A script that fails again on the same host is not counted
///    again. The odds must still be 100 without the user who failed most there.
/// 4. The surest host takes the blame for its failures, and the hosts that shared those jobs are weighed
///    again without them. Hosts that cannot be told apart are listed as `undecided`, and none of them is
///    named.
///
/// The part is a GPU or a link when two thirds of the host's diagnosed faults name it. A link between
/// switches needs three separate episodes, and more than an even share of such faults.

namespace walkdown::inline history {
namespace {

// The attempts that one crash ends are noticed within this time of each other.
constexpr Duration kOneCrash = 2min;
constexpr double kFewestExcessLosses = 2.5;
// Its record must be this much more likely than those of the hosts that share its failures, together.
constexpr double kOddsOverRivals = 20;
constexpr double kOddsWithoutWorstUser = 100;

using HostTrials = std::vector<HostTrial>;

double GpusOnEachHost(const AttemptRow& row) {
  return row.gpus.value_or(0) / static_cast<double>(row.hosts.size());
}

std::vector<HostTrials> TrialsByHost(std::vector<Trial>& trials, std::size_t hosts) {
  std::vector<double> most_gpus(hosts);
  for (const Trial& trial : trials) {
    for (const HostNumber host : trial.row->hosts)
      most_gpus[host] = std::max(most_gpus[host], GpusOnEachHost(*trial.row));
  }
  std::vector<HostTrials> by_host(hosts);
  std::vector<std::optional<Time>> last_loss(hosts);
  for (Trial& trial : trials) {
    const double gpus = GpusOnEachHost(*trial.row);
    for (const HostNumber host : trial.row->hosts) {
      // A script that failed here and fails here again says nothing new of the host.
      if (trial.retries != nullptr && trial.loss < Trial::Loss::kOfSomeHost &&
          std::ranges::binary_search(trial.retries->row->hosts, host))
        continue;
      const std::optional<Time>& last = last_loss[host];
      const bool same_crash =
          last && trial.life && trial.life->from < *last && trial.End() < *last + kOneCrash;
      const bool lost = trial.CountsAgainst(host) && !same_crash;
      if (lost) last_loss[host] = trial.End();
      by_host[host].push_back({&trial, static_cast<float>(gpus > 0 ? gpus / most_gpus[host] : 1), lost});
    }
  }
  return by_host;
}

class LemonSearch {
 public:
  explicit LemonSearch(const JobHistory& history)
      : trials_(TrialsOf(history)),
        by_host_(TrialsByHost(trials_, history.hosts().size())),
        threshold_(
            std::log(static_cast<double>(std::max<std::size_t>(by_host_.size(), 1)) / kChanceOfFalseLemon)),
        worth_testing_(by_host_.size()) {
    std::iota(worth_testing_.begin(), worth_testing_.end(), 0);
    for (const Trial& trial : trials_) {
      ++of_user_[trial.row->user];
      ++of_name_[trial.row->name];
    }
  }

  // The surest host takes the blame for its losses, and the others are judged by the attempts that ran
  // without it.
  std::vector<LemonHost> Run() {
    FitUsualHazards(trials_);
    for (Trial& trial : trials_) trial.on_lemon = false;
    std::map<HostNumber, HostTest> candidates;
    for (const HostNumber host : std::exchange(worth_testing_, {})) {
      // Those a little short of the mark may still be the rivals of one above it.
      if (const HostTest test = TestHost(by_host_[host]);
          test.log_odds > threshold_ - std::log(kOddsOverRivals) - 2)
        candidates[host] = test;
    }
    for (const auto& [host, test] : candidates) worth_testing_.push_back(host);
    std::vector<LemonHost> lemons;
    while (!candidates.empty()) {
      const auto [host, test] =
          *std::ranges::max_element(candidates, {}, [](const auto& one) { return one.second.log_odds; });
      if (test.log_odds < threshold_) break;
      candidates.erase(host);
      const HostTrials own = AwayFromLemons(host);
      LemonHost lemon = Describe(host, own, test);
      const auto losses = static_cast<double>(lemon.losses.size());
      if (losses - lemon.expected < std::max(kFewestExcessLosses, kLeastExcess * lemon.expected) ||
          TestHost(WithoutWorstUser(own)).log_odds < std::log(kOddsWithoutWorstUser))
        continue;
      TakeBlame(host, test.harm);
      lemon.rivals = Retest(lemon, candidates);
      lemons.push_back(std::move(lemon));
    }
    return lemons;
  }

 private:
  using Attempts = absl::flat_hash_map<std::string_view, std::size_t>;

  HostTrials AwayFromLemons(HostNumber host) const {
    HostTrials own = by_host_[host];
    std::erase_if(own, [](const HostTrial& one) {
      return one.trial->on_lemon && (!one.lost || one.trial->loss != Trial::Loss::kOfBlamed);
    });
    return own;
  }

  static LemonHost Describe(HostNumber host, const HostTrials& trials, const HostTest& test) {
    LemonHost lemon{.host = host, .log_odds = test.log_odds, .recovered = test.recovered};
    for (const HostTrial& one : trials) {
      if (!test.harm.Spans(*one.trial)) continue;
      ++lemon.attempts;
      lemon.expected += one.trial->expected;
      if (!one.lost) continue;
      const double added = test.harm.HazardIn(one);
      const bool certain = one.trial->loss == Trial::Loss::kOfBlamed;
      lemon.losses.push_back({one.trial->row, certain ? 1 : added / (added + one.trial->hazard)});
    }
    return lemon;
  }

  // Someone may debug a broken script on one host. Where one account runs most of the cluster's work, its
  // jobs' names stand for users.
  HostTrials WithoutWorstUser(const HostTrials& trials) const {
    for (const auto field : {&AttemptRow::user, &AttemptRow::name}) {
      std::map<std::string_view, double> excess;
      for (const HostTrial& one : trials)
        excess[one.trial->row->*field] +=
            (one.lost && one.trial->loss == Trial::Loss::kUnexplained ? 1 : 0) - one.trial->expected;
      const std::string_view worst =
          std::ranges::max_element(excess, {}, [](const auto& one) { return one.second; })->first;
      if (2 * (field == &AttemptRow::user ? of_user_ : of_name_).at(worst) > trials_.size()) continue;
      HostTrials rest = trials;
      std::erase_if(rest, [&](const HostTrial& one) {
        return one.trial->row->*field == worst && one.trial->loss < Trial::Loss::kOfSomeHost;
      });
      return rest;
    }
    return trials;
  }

  void TakeBlame(HostNumber host, Harm harm) {
    // Its spell is known only roughly.
    constexpr std::size_t kMargin = 2;
    harm.first_slice -= std::min(harm.first_slice, kMargin);
    harm.last_slice += kMargin;
    for (const HostTrial& one : by_host_[host])
      one.trial->on_lemon = one.trial->on_lemon || harm.Spans(*one.trial);
  }

  // Tests again the hosts that shared the lemon's losses. Returns those that could as well be the lemon.
  std::vector<HostNumber> Retest(const LemonHost& lemon, std::map<HostNumber, HostTest>& candidates) const {
    std::set<HostNumber> sharing;
    for (const LemonHost::Loss& loss : lemon.losses)
      sharing.insert(loss.row->hosts.begin(), loss.row->hosts.end());
    std::vector<HostNumber> rivals;
    double rival_odds = 0;
    for (const HostNumber host : sharing) {
      const auto candidate = candidates.find(host);
      if (candidate == candidates.end()) continue;
      const double before = std::exchange(candidate->second, TestHost(AwayFromLemons(host))).log_odds;
      // The part of its odds that has gone is what it owed to the same losses.
      const double odds = std::exp(before - std::max(0.0, candidate->second.log_odds) - lemon.log_odds);
      rival_odds += odds;
      if (odds * kOddsOverRivals * static_cast<double>(sharing.size()) > 1) rivals.push_back(host);
    }
    return rival_odds * kOddsOverRivals > 1 ? rivals : std::vector<HostNumber>();
  }

  std::vector<Trial> trials_;
  std::vector<HostTrials> by_host_;
  double threshold_;
  std::vector<HostNumber> worth_testing_;
  Attempts of_user_;
  Attempts of_name_;
};

}  // namespace

std::vector<LemonHost> FindLemons(const JobHistory& history) {
  LemonSearch search(history);
  // The lemons' own losses made the first estimate of what is usual too high.
  return search.Run().empty() ? std::vector<LemonHost>() : search.Run();
}

}  // namespace walkdown::inline history
