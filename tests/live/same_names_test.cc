// Jobs and hosts that share a name, or have none, are kept apart.
#include "support/live.h"

namespace walkdown {
namespace {

class SameNames : public Live {
 protected:
  // Each running job, and its number of hosts.
  std::vector<std::string> Jobs() {
    std::vector<std::string> jobs;
    const Json fleet = Ask("/api/v1/fleet");
    for (const Json& job : fleet["jobs"])
      jobs.push_back(job["part"].get<std::string>() + " " + job["hosts"].dump());
    return jobs;
  }
  void JoinWorld(const std::string& host, int rank, int ranks) {
    Say(host, "train.log",
        fmt::format(
            "{0}:41:41 [0] NCCL INFO comm 0x1 rank {1} nranks {2} cudaDev 0 busId 13000 - Init COMPLETE",
            host, rank, ranks));
  }
  Json Newest() { return Ask("/api/v1/incidents")["incidents"].at(0); }
};

TEST_F(SameNames, OnePodNameInTwoNamespacesIsTwoJobs) {
  const auto page = [](int second) {
    const auto in = [](const char* space, int pod) {
      return fmt::format(R"(,namespace="{}",pod="llama-worker-{}")", space, pod);
    };
    const bool broken = second > 180;
    return HostPage("n1", {.labels = in("ana", 0)}) + HostPage("n2", {.labels = in("ana", 1)}) +
           HostPage("n3",
                    {.watts = broken ? 70.0 : 600, .ecc_errors = broken ? 1 : 0, .labels = in("bo", 0)}) +
           HostPage("n4", {.watts = broken ? 70.0 : 600, .labels = in("bo", 1)});
  };
  Pass(5min, page);
  server_->Crash();
  Pass(10s, [&](int) { return page(300); });

  EXPECT_THAT(Jobs(), ElementsAre("job/bo/llama 2", "job/llama 2"));
  EXPECT_EQ(Newest()["job"], "job/bo/llama");
  EXPECT_EQ(Newest()["victims"], Json::array({"host/n4"}));
  EXPECT_THAT(Listed("?job=llama"), IsEmpty());
  EXPECT_EQ(Ask("/api/v1/explain?job=llama")["drain"], Json::array());
}

TEST_F(SameNames, JobsWithNoNameAreToldApartByTheirRanks) {
  for (const char* const host : {"n1", "n2", "n3", "n4", "n5", "n6", "n7"})
    Say(host, "train.log", fmt::format("{}:41:41 [0] NCCL INFO NCCL version 2.27.3+cuda12.9", host));
  JoinWorld("n1", 0, 2);
  JoinWorld("n2", 1, 2);
  JoinWorld("n3", 0, 2);
  JoinWorld("n4", 1, 2);
  for (const int rank : {0, 1, 2}) JoinWorld(fmt::format("n{}", 5 + rank), rank, 3);

  EXPECT_THAT(Jobs(), ElementsAre("job/unknown 2", "job/unknown@n3 2", "job/unknown@n5 3"));
}

TEST_F(SameNames, AJobWithNoNameStaysOneThroughItsSmallerCommunicators) {
  for (const int ranks : {4, 2}) {
    for (const int rank : {0, 1, 2, 3}) JoinWorld(fmt::format("n{}", rank), rank % ranks, ranks);
  }

  EXPECT_THAT(Jobs(), ElementsAre("job/unknown 4"));
}

TEST_F(SameNames, HostsThatDifferOnlyInTheirDomainAreTwo) {
  const auto page = [](int second) {
    const bool broken = second > 180;
    return HostPage("node01.east", {.labels = R"(,hpc_job="7")"}) +
           HostPage(
               "node01.west",
               {.watts = broken ? 70.0 : 600, .ecc_errors = broken ? 1 : 0, .labels = R"(,hpc_job="8")"});
  };
  Pass(5min, page);
  server_->Crash();

  EXPECT_EQ(Metric("walkdown_hosts_expected"), 2);
  EXPECT_THAT(Listed(), ElementsAre("open gpu.memory gpu/node01.west/0"));
  EXPECT_EQ(Newest()["drain"], Json::array({"node01.west"}));
  EXPECT_EQ(Newest()["jobs"], Json::array({"job/8"}));
  EXPECT_THAT(Listed("?host=node01.east"), IsEmpty());
  EXPECT_EQ(Ask("/api/v1/explain?host=node01.east")["drain"], Json::array());
  EXPECT_EQ(Ask("/api/v1/fleet")["hosts"][0]["state"], "ok");
}

TEST_F(SameNames, AHostWhoseDomainChangesIsKnownByItsGpus) {
  for (const char* const name : {"node01.old", "node01.new"})
    Pass(10s, [&](int) {
      return HostPage(name, {.labels = R"(,UUID="GPU-5c3f9a1e-7b2d-4e68-9f10-3a8c6d2b7e41")"});
    });

  EXPECT_EQ(Metric("walkdown_hosts_expected"), 1);
}

TEST_F(SameNames, AHostsShortNameAndItsOtherNetworksAreStillOne) {
  Pass(1min, [](int) {
    return HostPage("node01") + HostPage("node01.ib") + HostPage("node01.ib.example.org") +
           "node_boot_time_seconds{instance=\"node01.mgmt:9100\"} 1e9\n";
  });

  EXPECT_EQ(Metric("walkdown_hosts_expected"), 1);
}

}  // namespace
}  // namespace walkdown
