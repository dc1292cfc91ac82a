#include "server/alerts/alert_sender.h"

#include <gmock/gmock.h>

#include "support/live.h"

namespace walkdown {
namespace {

class Notifying : public Live {
 protected:
  // Of two incidents, the receiver answers the one that comes first with `status`.
  void Start(int status) {
    const auto both = [](const HostState& state) { return HostPage("n1", state) + HostPage("n2", state); };
    Pass(3min, [&](int) { return both({}); });
    Pass(1min, [&](int) { return both({.watts = 70, .ecc_errors = 1}); });
    ASSERT_THAT(Listed(), ::testing::SizeIs(2));
    status_ = status;
    Connect();
  }

  void Connect(std::vector<std::string> owners = {}, std::vector<std::string> causes = {}) {
    alert_sender_.emplace(
        Receiver{
            ReceiverKind::kWebhook, {.url = "http://127.0.0.1/hook"}, std::move(owners), std::move(causes)},
        std::bind_front(&Notifying::Answer, this), server_->monitor(), delivered_,
        [this](const std::string& line) { logged_.push_back(line); });
  }

  void Deliver(Duration later) { alert_sender_->Deliver("http://127.0.0.1", now(), now() + later); }

  int status_ = 200;
  std::vector<std::string> heard_;
  std::vector<std::string> logged_;

 private:
  Result<HttpResponse> Answer(const HttpRequest& request) {
    heard_.push_back(Json::parse(request.body)["incident"]["id"].dump());
    return HttpResponse{.status = heard_.back() == heard_.front() ? status_ : 200};
  }

  AlertSender::Counters delivered_;
  std::optional<AlertSender> alert_sender_;
};

TEST_F(Notifying, GoesOnPastARefusedMessageAndSendsItAgainAfterAMinute) {
  Start(400);
  Deliver(0s);
  Deliver(59s);
  ASSERT_THAT(heard_, ::testing::SizeIs(2));
  EXPECT_NE(heard_[0], heard_[1]);

  Deliver(61s);
  status_ = 200;
  Deliver(122s);
  Deliver(10min);

  EXPECT_THAT(heard_, ElementsAre(heard_[0], heard_[1], heard_[0], heard_[0]));
  EXPECT_THAT(logged_, ElementsAre(HasSubstr("refused incident " + heard_[0])));
}

TEST_F(Notifying, OfOldDataWaitsUntilTheFaultIsSeenToStand) {
  const HostState broken{.watts = 70, .ecc_errors = 1};
  const Time then = now();
  server_->now += 7h;
  for (int second = 0; second < 300; second += 5) {
    server_->Post("/api/v1/write",
                  WriteRequest(HostPage("n1", second < 180 ? HostState() : broken) + HostPage("n2"),
                               then + second * 1s));
    server_->now += 1s;
    server_->Tick();
  }
  ASSERT_THAT(Listed(), ::testing::SizeIs(1));
  Connect();
  Deliver(0s);
  EXPECT_THAT(heard_, IsEmpty());

  Pass(2min, [&](int) { return HostPage("n1", broken) + HostPage("n2"); });
  Deliver(0s);
  EXPECT_THAT(heard_, ElementsAre("1"));
}

TEST_F(Notifying, WaitsForAReceiverThatIsDown) {
  Start(503);
  Deliver(0s);
  ASSERT_THAT(heard_, ::testing::SizeIs(1));

  status_ = 200;
  Deliver(2s);

  EXPECT_THAT(heard_, ElementsAre(heard_[0], heard_[0], ::testing::Ne(heard_[0])));
}

TEST_F(Live, AHostileJobNameReachesEachReceiverAsPlainText) {
  const std::string labels = R"(,hpc_job="<!channel> <https://x.example|click> @admins)"
                             "\x1b\r"
                             R"(\n")";
  const auto working = [&](int) { return HostPage("n1", {.labels = labels}); };
  Pass(3min, working);
  Say("n1", "/dev/kmsg", "NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.");
  Pass(30s, working);
  ASSERT_THAT(Listed(), ::testing::SizeIs(1));
  for (const ReceiverKind kind : {ReceiverKind::kWebhook, ReceiverKind::kAlertmanager}) {
    std::string heard;
    const auto answer = [&](const HttpRequest& request) -> Result<HttpResponse> {
      heard += request.body;
      return HttpResponse{.status = 200};
    };
    AlertSender::Counters counters;
    AlertSender({kind, {.url = fmt::format("http://127.0.0.1/{}", static_cast<int>(kind))}}, answer,
                server_->monitor(), counters, [](const std::string&) {})
        .Deliver("http://127.0.0.1", now(), now());

    EXPECT_THAT(heard, AllOf(HasSubstr("[@]admins"), HasSubstr("http://127.0.0.1/incidents/")));
    for (const char* const live : {"<!channel", "https://", "x.example", "@admins", R"(\u001b)", R"(\r)"})
      EXPECT_THAT(heard, Not(HasSubstr(live)));
  }
}

TEST_F(Notifying, AReceiverHearsOnlyOfItsOwnersAndCauses) {
  Start(200);
  const auto heard_by = [&](std::vector<std::string> owners, std::vector<std::string> causes) {
    heard_.clear();
    Connect(std::move(owners), std::move(causes));
    Deliver(0s);
    return heard_.size();
  };
  EXPECT_EQ(heard_by({"network", "job"}, {}), 0U);
  EXPECT_EQ(heard_by({"hardware"}, {"gpu.lost", "link.*"}), 0U);
  EXPECT_EQ(heard_by({"hardware"}, {}), 2U);
  EXPECT_EQ(heard_by({}, {"gpu.*"}), 2U);
}

}  // namespace
}  // namespace walkdown
