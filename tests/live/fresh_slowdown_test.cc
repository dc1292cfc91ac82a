// How soon a slowdown shows where GPUs are sampled every second, and how often a quiet job is looked at.
#include "support/live.h"

namespace walkdown {
namespace {

class FreshSlowdown : public Live {
 protected:
  void Work(int seconds, double watts) {
    for (int second = 0; second < seconds; ++second) {
      server_->now += 1s;
      Write(HostPage("n1", {.watts = watts + second % 2, .labels = R"(,hpc_job="7")"}));
      server_->Tick();
    }
  }
  void Step(int seconds, double watts) {
    Work(seconds, watts);
    Say("n1", "slurm-7.out",
        fmt::format(
            " [{}] iteration {}/ 1000 | consumed samples: 8 | elapsed time per iteration (ms): {}000.0 |",
            FormatTime("%Y-%m-%d %H:%M:%S", now()), ++steps_, seconds));
  }
  // After one step that is a quarter longer, four seconds of the next.
  std::string SymptomsAfterASlowStep(double next_watts) {
    Configure({});
    for (steps_ = 0; steps_ < 20;) Step(8, 600);
    Step(10, 480);
    Work(4, next_watts);
    return Ask("/api/v1/explain?job=7")["symptoms"].dump();
  }

  int steps_ = 0;
};

TEST_F(FreshSlowdown, ShowsOnceTheNextStepStartsSlowlyToo) {
  EXPECT_THAT(SymptomsAfterASlowStep(480), HasSubstr("step time rose"));
}

TEST_F(FreshSlowdown, IsNotOneSlowStepBeforeAUsualOneOrTheEnd) {
  EXPECT_THAT(SymptomsAfterASlowStep(600), Not(HasSubstr("step time rose")));
  EXPECT_THAT(SymptomsAfterASlowStep(80), Not(HasSubstr("step time rose")));
}

TEST_F(FreshSlowdown, AQuietJobIsLookedAtWheneverItsAgeHasDoubled) {
  while (steps_ < 150) Step(8, 600);

  EXPECT_EQ(Metric("walkdown_diagnoses_total"), 6);
}

TEST_F(FreshSlowdown, AQuietJobThatComesWithABacklogIsLookedAtOnce) {
  for (Time time = now() - 20min; time < now(); time += 1s)
    server_->Post("/api/v1/write", WriteRequest(HostPage("n1", {.labels = R"(,hpc_job="7")"}), time));
  Work(600, 600);

  EXPECT_EQ(Metric("walkdown_diagnoses_total"), 1);
}

}  // namespace
}  // namespace walkdown
