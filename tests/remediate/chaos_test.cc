#include <random>

#include "support/remediating.h"

namespace walkdown {
namespace {

// Checks each deed against the cluster as it is, and knows nothing of the ledger.
class Chaos : public RemediationRig {
 public:
  explicit Chaos(unsigned seed) : RemediationRig(kSize), random_(seed) {
    policy.fleet = {{6, 0.25}, {3, 0.25}};
    policy.group = {{2, 0.5}, {2, 0.5}};
    policy.evict_after = 20min;
    policy.recovery = 10min;
    policy.memory = 3h;
    for (auto& [name, view] : cluster.views) view.groups = {"leaf " + name.substr(2)};
    cluster.mishap = [this] { return static_cast<FakeCluster::Mishap>(OneIn(3) ? Below(5) : 0); };
    cluster.before_find = [this] {
      if (OneIn(40)) throw FakeCluster::Crash();
    };
    cluster.before_deed = [this](const std::string& verb, const std::string& name) { Check(verb, name); };
    EXPECT_EQ(Arm(Stage::kRepair), "");
  }

  void Minute() {
    const std::string name = fmt::format("n{:02}", Below(kSize));
    SchedulerNode& node = cluster.nodes[name];
    if (OneIn(6)) {
      events_.push_back(Xid(name, OneIn(2) ? "79" : "48"));
      events_.back().healthy = OneIn(5);
      if (OneIn(2)) events_.back().action = "COMPONENT_RESET";
      Post(events_.back());
    }
    if (OneIn(2) && !events_.empty()) Post(events_[Below(events_.size())]);
    if (OneIn(25)) node.held = node.foreign = true;
    if (OneIn(2) && node.held && (node.foreign || OneIn(8))) {
      node.held = node.foreign = false;
      if (taken_.erase(name) > 0) in_service_since_[name] = now;
    }
    if (OneIn(4) && !node.held)
      cluster.work[name] = {{.name = name + " " + Rfc3339(now), .low_priority = OneIn(2)}};
    if (OneIn(60)) node.boot += "?";
    if (OneIn(30)) cluster.failing = OneIn(2) ? std::set<Action>() : std::set{static_cast<Action>(Below(5))};
    if (OneIn(15)) Restart();
    if (OneIn(10)) Tell("reset-breaker");
    if (const std::vector<Plan> plans = remediator->Status().plans; !plans.empty() && OneIn(5)) {
      if (const Plan& plan = plans[Below(plans.size())]; plan.phase == Phase::kEscalated)
        Tell("retry", plan.id);
    }
    Pass(1min);
  }

  std::map<std::string, int> tally;

 private:
  static constexpr int kSize = 40;

  std::size_t Below(std::size_t bound) { return random_() % bound; }
  bool OneIn(std::size_t odds) { return Below(odds) == 0; }

  void Check(const std::string& verb, const std::string& name) {
    ++tally[verb];
    const SchedulerNode& node = cluster.nodes.at(name.substr(0, 3));
    SCOPED_TRACE(verb + " " + name + " at " + Rfc3339(now));
    EXPECT_FALSE(node.foreign);
    EXPECT_EQ(node.held, verb != "cordon");
    const auto within = [&](const std::vector<Time>& times, Duration span) {
      return std::ranges::count_if(times, [&](Time time) { return time > now - span; });
    };
    if (verb == "cordon") {
      const auto out = [&](const std::string& leaf) {
        return std::ranges::count_if(
            cluster.nodes, [&](const auto& one) { return one.second.held && one.first.ends_with(leaf); });
      };
      EXPECT_LT(out(""), 6);
      EXPECT_LT(out(name.substr(2)), 2);
      EXPECT_LT(within(cordons_, 1h), 3);
      cordons_.push_back(now);
      taken_.insert(name);
      // Each cordon needs a report of its own, which is fresh.
      EXPECT_TRUE(std::ranges::any_of(events_, [&](const HealthEvent& event) {
        return event.node == name && !event.healthy && event.generated >= in_service_since_[name] &&
               event.generated > now - 1h;
      }));
    }
    if (verb == "uncordon") {
      taken_.erase(name);
      in_service_since_[name] = now;
      EXPECT_EQ(last_deed_[name], "load_test");
    }
    if (verb == "reset" || verb == "reboot") {
      EXPECT_THAT(cluster.work[name], IsEmpty());
      EXPECT_LT(within(repairs_[name], 3h), 2);
      repairs_[name].push_back(now);
    }
    last_deed_[name] = verb;
  }

  std::mt19937 random_;
  std::vector<HealthEvent> events_;
  std::vector<Time> cordons_;
  std::set<std::string> taken_;
  std::map<std::string, std::vector<Time>> repairs_;
  std::map<std::string, std::string> last_deed_;
  std::map<std::string, Time> in_service_since_;
};

TEST(RemediationInChaos, NeverExceedsACapOrActsTwice) {
  std::map<std::string, int> tally;
  std::int64_t trips = 0;
  for (unsigned seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Chaos chaos(seed);
    for (int minute = 0; minute < 600; ++minute) chaos.Minute();

    for (const auto& [task, starts] : chaos.cluster.started) EXPECT_EQ(starts, 1) << "plan " << task.first;
    const Book book = chaos.remediator->Status().books[0];
    EXPECT_TRUE(std::ranges::is_sorted(book.funnel, std::greater()));
    EXPECT_EQ(FunnelJson(book.funnel), RemediationReport(chaos.ledger, false, {}).value()["funnel"]);
    for (const auto& [verb, count] : chaos.tally) tally[verb] += count;
    trips += book.trips;
  }
  // Doing nothing would pass all the rest.
  for (const char* const verb : {"cordon", "evict", "reset", "reboot", "ticket", "load_test", "uncordon"})
    EXPECT_GT(tally[verb], 20) << verb;
  EXPECT_GT(trips, 20);
}

}  // namespace
}  // namespace walkdown
