// What a server without a cold store can still say of an incident whose samples are gone.
#include "server/kept_evidence.h"

#include "server/cluster/archive.h"
#include "support/live.h"

namespace walkdown {
namespace {

class OwnEvidence : public Live {
 protected:
  void SetUp() override {
    server_->monitor().before_dropping = [this](Time before) {
      return server_->bundles().KeepBefore(before, now());
    };
    fault_ = Start({.minutes = 9, .faults = {"gpu.thermal"_cause}, .onset = 240});
    Play(6min);
    ASSERT_THAT(Listed(), ElementsAre("open gpu.thermal " + fault_.part));
    ASSERT_TRUE(server_->monitor().samples.Seal());
    id_ = Ask("/api/v1/incidents")["incidents"][0]["id"].dump();
    confidence_ = Ask("/api/v1/explain?incident=" + id_)["findings"][0]["confidence"];
  }
  void Wait(Duration length) {
    server_->now += length;
    server_->monitor().Maintain(now(), [] { return true; });
  }
  void ExpectEvidence() {
    EXPECT_THAT(NamesIn(server_->folder() + "/samples"), Not(Contains("2026-03-02.db")));
    server_->Crash();
    const Json verdict = Ask("/api/v1/explain?incident=" + id_);
    EXPECT_EQ(verdict["findings"][0]["part"], fault_.part);
    EXPECT_EQ(verdict["findings"][0]["confidence"], confidence_);
  }

  Injected fault_;
  std::string id_;
  std::string confidence_;
};

TEST_F(OwnEvidence, OutlastsTheHotPeriodAndGoesWithItsIncident) {
  Wait(std::chrono::days(9));
  ExpectEvidence();

  Tell("/api/v1/incidents/" + id_ + "/resolve", {{"owner", "ops"}});
  ASSERT_TRUE(Archive(server_->monitor(), server_->bundles(), now(), [] { return true; }));
  EXPECT_THAT(NamesIn(server_->folder() + "/incidents"), Contains(id_ + ".tar.gz"));
  ASSERT_TRUE(server_->monitor().stores.state.Put({.kind = "incident", .key = id_}));
  ASSERT_TRUE(Archive(server_->monitor(), server_->bundles(), now(), [] { return true; }));
  EXPECT_THAT(NamesIn(server_->folder() + "/incidents"), Not(Contains(id_ + ".tar.gz")));
}

TEST_F(OwnEvidence, OutlastsTheDiskCapWhichWaitsForIt) {
  ServerConfig config = *server_->monitor().settings.Get();
  config.store.disk_cap = 1;
  server_->monitor().settings.Set(config);
  ASSERT_TRUE(File::OpenForAppending(server_->folder() + "/incidents"));
  Wait(24h);
  EXPECT_THAT(NamesIn(server_->folder() + "/samples"), Contains("2026-03-02.db"));
  EXPECT_EQ(Metric("walkdown_store_writable"), 0);

  Remove(server_->folder() + "/incidents");
  Wait(5s);
  ExpectEvidence();
}

}  // namespace
}  // namespace walkdown
