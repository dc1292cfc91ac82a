// Each verdict that an incident has had is kept, with exactly what its diagnosis read.
#include "diagnose/diagnose.h"
#include "report/json.h"
#include "server/cluster/archive.h"
#include "sources/bundle.h"
#include "support/live.h"

namespace walkdown {
namespace {

class VerdictRevisions : public Live {
 protected:
  Json Replayed(const std::string& report) {
    Case read{
        .sources =
            ReadPosted(server_->Get(report + "&format=bundle").body, "bundle.tar.gz", 1U << 28U).value()};
    EXPECT_TRUE(OpenBundles(read));
    return Json::parse(VerdictJson(Diagnose(ResolveCase(std::move(read)).value())));
  }
  Json Detail() { return Ask(fmt::format("/api/v1/incidents/{}", server_->Incidents().at(0).id)); }
};

TEST_F(VerdictRevisions, EachIsWhatItsBundleGivesAndSaysWhyItChanged) {
  Start({.minutes = 12, .faults = {"link.flap"_cause}, .onset = 240});
  Play(12min);
  server_->Crash();

  const Json incident = Detail();
  std::vector<std::string> reasons;
  for (const Json& revision : incident["verdicts"]) {
    const std::string report =
        revision["report"].get<std::string>().substr(std::string("http://server").size());
    EXPECT_EQ(Replayed(report), Ask(report)["verdict"]) << report;
    reasons.push_back(revision["why"]);
  }
  EXPECT_EQ(reasons.at(0), "opened");
  EXPECT_THAT(reasons,
              AllOf(Contains(StartsWith("new evidence changed")), ::testing::SizeIs(::testing::Lt(10))));
  EXPECT_EQ(incident["onset"], incident["verdict"]["findings"][0]["onset"]);
  EXPECT_EQ(Replayed("/api/v1/report?incident=" + incident["id"].dump()), incident["verdict"]);
  EXPECT_EQ(Ask("/api/v1/explain?incident=" + incident["id"].dump()), incident["verdict"]);
  EXPECT_EQ(server_->Get("/api/v1/report?verdict=99&incident=" + incident["id"].dump()).status, 404);
  EXPECT_EQ(server_->Get("/api/v1/report?verdict=1&job=4471").status, 400);
}

TEST_F(VerdictRevisions, OfAnOldWarningWaitsForADiagnosisThatHoldsItsEvidence) {
  live::Incidents& incidents = server_->monitor().incidents;
  const auto apply = [&](Confidence confidence) {
    const Finding finding{
        .role = Role::kWarning, .cause = "gpu.thermal"_cause, .part = "gpu/n1/0", .confidence = confidence};
    server_->now += 5s;
    EXPECT_TRUE(incidents.Apply({.sightings = {{.finding = finding}},
                                 .why_over = [](const Incident&, const Sighting*) { return std::string(); },
                                 .newest = now(),
                                 .evidence_held = incidents.ExpectsVerdict("", now())},
                                now()));
    return incidents.Recent().empty() ? 0 : incidents.Recent().front().verdicts.size();
  };
  apply(Confidence::kPossible);
  ASSERT_EQ(apply(Confidence::kPossible), 1U);
  server_->now += 1h;

  EXPECT_EQ(apply(Confidence::kLikely), 1U);
  EXPECT_EQ(apply(Confidence::kLikely), 2U);
}

TEST_F(VerdictRevisions, TheLastKeepsItsEvidenceWhenTheOthersHaveAged) {
  Start({.minutes = 9, .faults = {"gpu.thermal"_cause}, .onset = 240});
  Play(9min);
  for (const Duration wait : {Duration(1h), Duration(std::chrono::days(9))}) {
    server_->now += wait;
    ASSERT_TRUE(Archive(server_->monitor(), server_->bundles(), now(), [] { return true; }));
  }

  EXPECT_THAT(NamesIn(server_->folder() + "/diagnoses"), IsEmpty());
  EXPECT_EQ(Replayed("/api/v1/report?incident=" + Detail()["id"].dump()), Detail()["verdict"]);
}

}  // namespace
}  // namespace walkdown
