#include "diagnose/catalogue.h"

#include <algorithm>
#include <random>

#include "diagnose/diagnose.h"
#include "live/incidents/stored_verdict.h"
#include "report/json.h"
#include "support/cluster.h"

namespace walkdown {
namespace {

TEST(CauseCatalogue, EveryCauseIsSimulatedAndNamesOnlyKnownOnes) {
  const Catalogue& catalogue = BuiltInCatalogue();
  for (const CauseSpec& spec : catalogue.causes()) {
    SCOPED_TRACE(spec.id.name());
    EXPECT_THAT(SimulatedCauses(), Contains(spec.id));
    std::vector<Explanation> rows = spec.follows_from;
    rows.insert(rows.end(), spec.explains.begin(), spec.explains.end());
    for (const Explanation& row : rows) {
      for (const CauseOrClass& other : row.causes)
        EXPECT_TRUE(other.index() != 0 || catalogue.Knows(std::get<CauseId>(other)));
    }
  }
}

TEST(CauseCatalogue, AnUnknownCauseKeepsItsNameAndDrainsNothing) {
  std::vector<Rule> rules = BuiltInCatalogue().rules();
  rules.push_back({.judge = [](const RuleInput& input) {
    return Judgements{.suspects = {{.cause = "site.coolant"_cause,
                                    .part = input.graph.Find("host/n2").value(),
                                    .sign = Sign::kReported,
                                    .onset = ClusterTime(kOnset),
                                    .effect = {.harm = Harm::kStops}}}};
  }});
  Cluster cluster;
  cluster.Die();
  const Verdict stored =
      ParseVerdict(VerdictJson(Diagnose(Resolve(cluster.files()), nullptr, Catalogue(rules)))).value();
  EXPECT_THAT(RootCauses(stored), ElementsAre("site.coolant host/n2"));
  EXPECT_THAT(stored.drain, IsEmpty());
  EXPECT_THAT(stored.findings[0].why, HasSubstr("began when the job stopped"));
}

TEST(CauseCatalogue, TheOrderOfRulesChangesNothing) {
  std::vector<Rule> rules = BuiltInCatalogue().rules();
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (const std::vector<CauseId>& faults : {std::vector{"gpu.thermal"_cause, "link.errors"_cause},
                                             std::vector{"storage.slow"_cause, "gpu.lost"_cause},
                                             std::vector{"nic.pause_storm"_cause, "job.gpu_oom"_cause}}) {
    const Evidence evidence =
        Resolve(RunSimulation({.hosts = 4, .gpus_per_host = 2, .faults = faults}).files);
    const std::string expected = VerdictJson(Diagnose(evidence));
    for (int round = 0; round < 3; ++round) {
      std::ranges::shuffle(rules, random);
      EXPECT_EQ(VerdictJson(Diagnose(evidence, nullptr, Catalogue(rules))), expected);
    }
  }
}

}  // namespace
}  // namespace walkdown
