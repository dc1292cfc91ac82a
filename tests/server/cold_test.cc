// What a server with a cold folder can still answer after the hot period.
#include <filesystem>

#include "server/cluster/archive.h"
#include "support/live.h"
#include "support/runs.h"

namespace walkdown {
namespace {

class ColdFolder : public Live, public RunHistory {
 protected:
  void SetUp() override { Configure({.cold = {.folder = cold_}}); }
  void TearDown() override { Remove(cold_); }

  Result<void> Age(Duration length) {
    server_->Tick();
    server_->now += length;
    server_->Tick();
    const Result<void> shelved = server_->run_store().Age(now());
    return shelved ? Archive(server_->monitor(), server_->bundles(), now(), [] { return true; }) : shelved;
  }

  std::string cold_ = std::filesystem::temp_directory_path() / ("walkdown-cold-" + RandomName(8));
};

TEST_F(ColdFolder, AnIncidentIsExplainedFromItsBundleAndItsHostFromRollups) {
  const Injected fault = Start({.faults = {"gpu.thermal"_cause}});
  Play(30min);
  const Incident incident = server_->Incidents().at(0);
  const std::string of_host = fmt::format("/api/v1/observations?host={}&from={}&to={}", incident.host,
                                          Rfc3339(now() - 30min), Rfc3339(now()));
  ASSERT_TRUE(Age(1h));
  ASSERT_TRUE(Age(std::chrono::days(9)));
  server_->Crash();

  EXPECT_THAT(NamesIn(server_->folder() + "/samples"), IsEmpty());
  EXPECT_THAT(NamesIn(cold_), ElementsAre("incidents", "rollups"));
  const Json verdict = Ask(fmt::format("/api/v1/explain?incident={}", incident.id));
  EXPECT_EQ(verdict["findings"][0]["part"], fault.part);
  EXPECT_EQ(verdict["findings"][0]["confidence"], ToString(incident.confidence));
  EXPECT_THAT(server_->Get(of_host).body, HasSubstr("DCGM_FI_DEV_GPU_TEMP"));

  ASSERT_TRUE(Age(std::chrono::days(400)));
  EXPECT_THAT(NamesIn(cold_ + "/incidents"), IsEmpty());
  EXPECT_THAT(NamesIn(cold_ + "/rollups/2026-03-02"), IsEmpty());
}

TEST_F(ColdFolder, ProfilesStayWhileTheFolderIsAwayAndAreReadAfterTheyMove) {
  AddUsual(1);
  runs.back().start = now();
  const std::string packed =
      PackRun(runs.back(), [](const TestRun&, const std::string& name) -> Result<std::string> {
        if (name == run_file::kProfile) return "main;work 9\n";
        return Failure(ErrorKind::kNotFound, "");
      });
  ASSERT_EQ(server_->Post("/api/v1/runs", packed).status, 201);
  ASSERT_EQ(server_->Post("/api/v1/profiles?job=7&host=a", "main;wait 5\n").status, 204);
  const std::string id = Ask("/api/v1/profiles")["profiles"][0]["id"];
  const auto both = [&] {
    return server_->Get("/api/v1/runs/r0/profile.folded").body + server_->Get("/api/v1/profiles/" + id).body;
  };

  ASSERT_TRUE(File::OpenForAppending(cold_));
  EXPECT_FALSE(Age(std::chrono::days(8)));
  EXPECT_EQ(both(), "main;work 9\nmain;wait 5\n");

  Remove(cold_);
  ASSERT_TRUE(Age(1h));
  server_->Crash();
  EXPECT_THAT(NamesIn(server_->folder() + "/runs/r0"), ElementsAre("run.json"));
  EXPECT_THAT(NamesIn(server_->folder() + "/profiles"), IsEmpty());
  EXPECT_EQ(both(), "main;work 9\nmain;wait 5\n");
}

}  // namespace
}  // namespace walkdown
