// Data folders that earlier releases wrote. Each holds a simulated job that lost a GPU, replayed to that
// release's server, which was then killed with one sample in its log. They are never written again.
#include "process/command.h"
#include "support/live.h"

namespace walkdown {
namespace {

using Released = Live;

TEST_F(Released, Version1OpensWhole) {
  const std::string gpu = "gpu/GPU-0059a9cf-d96f-4771-9285-f6be865eddf3";
  for (const std::string& name : NamesIn(server_->folder())) Remove(server_->folder() + "/" + name);
  ASSERT_EQ(RunCommand({"tar", "-xf", std::string(WALKDOWN_SOURCE_DIR) + "/tests/store/version-1.tar.gz",
                        "-C", server_->folder()},
                       1min)
                .probe.status,
            ProbeStatus::kOk);
  server_->now = At("2026-03-02T15:00:00Z");

  server_->Crash();

  const Json verdict = Ask("/api/v1/explain?job=4471");
  EXPECT_EQ(verdict["findings"][0]["part"], gpu);
  EXPECT_THAT(verdict["findings"][0]["chain"].dump(), HasSubstr("rank/4471/"));
  EXPECT_THAT(verdict["findings"][0]["evidence"].dump(),
              AllOf(HasSubstr("Xid 79"), HasSubstr("DCGM_FI_DEV_POWER_USAGE")));
  EXPECT_THAT(verdict["ruled_out"].dump(),
              AllOf(HasSubstr("link.flap"), HasSubstr("fabric.acl"), HasSubstr("job.pauses")));
  EXPECT_THAT(Listed(), ElementsAre("open gpu.lost " + gpu));
  EXPECT_EQ(Ask("/api/v1/incidents?job=4471")["incidents"][0]["acknowledged"]["owner"], "ops");
  EXPECT_EQ(Ask("/api/v1/explain?job=unknown")["findings"][0]["cause"], "gpu.lost");
  EXPECT_EQ(Ask("/api/v1/logs?job=4471&limit=3")["lines"].size(), 3);
  EXPECT_EQ(Metric("walkdown_series"), 1);
  EXPECT_EQ(Metric("walkdown_store_damage_total"), 0);

  // Its databases have been given checksums.
  server_->Crash();
  const std::string path = server_->folder() + "/samples/2026-03-02.db";
  std::string bytes = ReadWholeFile(path).value();
  bytes.back() = static_cast<char>(static_cast<unsigned char>(bytes.back()) ^ 1U);
  ASSERT_TRUE(WriteDurably(server_->folder() + "/samples", "2026-03-02.db", bytes));
  server_->Crash();
  EXPECT_EQ(Ask("/api/v1/explain?job=4471")["findings"], verdict["findings"]);
  EXPECT_THAT(server_->logged, Contains(HasSubstr("repaired a flipped bit")));
  EXPECT_EQ(Metric("walkdown_store_damage_total"), 1);
}

}  // namespace
}  // namespace walkdown
