#include "support/files.h"

namespace walkdown {
namespace {

TEST(RdmaInventory, JoinsNamesAndAddresses) {
  const Evidence evidence = Read(
      "0000:1a:00.0 mlx5_3 (MT4129 - X) ConnectX-7 fw 28 port 1 (ACTIVE) ==> rdma0 (Up)\nmlx4_0 port 2 ==> "
      "ib1 (Down)\n"
      "DEV\tPORT\tINDEX\tGID\tIPv4\tVER\tDEV\nmlx5_3\t1\t1\tfe80:0000:0000:0000:a288:c2ff:fe1a:"
      "000c\t\t\tv2\trdma0\n"
      "mlx5_3\t1\t3\t0000:0000:0000:0000:0000:ffff:0a64:000c\t10.100.0.12  \tv2\trdma0\nn_gids_found=2\n");
  EXPECT_THAT(Ids(evidence, PartKind::kNic), ElementsAre("nic/n1/mlx5_3", "nic/n1/mlx4_0.2"));
  EXPECT_THAT(evidence.graph[*evidence.graph.Find("nic/n1/rdma0")].ip_addresses,
              ElementsAre("fe80::a288:c2ff:fe1a:c", "10.100.0.12"));
}

TEST(RdmaInventory, GidsAreNotTakenForMetrics) {
  EXPECT_THAT(
      Read("mlx5_0 1 3 0000:0000:0000:0000:0000:ffff:0a64:000c 10.100.0.12 v2 eth0\n").sources[0].formats,
      ElementsAre("show-gids"));
}

const std::string kModule =
    "\tIdentifier : 0x1e (CMIS)\n\tRcvr signal avg optical power (Channel 1) : 1.7 mW / 2.31 dBm\n"
    "\tRcvr signal avg optical power (Channel 2) : 0.0 mW / -inf dBm\n\tLaser rx power low warning threshold "
    ": 0.25 mW / -5.90 dBm\n";

TEST(EthtoolModule, SkipsDarkLanesAndKeepsThresholdsApart) {
  const Evidence evidence = Read("$ sudo ethtool -m eth2\n" + kModule);
  EXPECT_THAT(Samples(evidence, "nic/n1/eth2", Signal::kRxPower), ElementsAre(2.31));
  EXPECT_THAT(Samples(evidence, "nic/n1/eth2", Signal::kRxPowerFloor), ElementsAre(-5.9));
}

TEST(EthtoolModule, SaysWhenItHasNoInterface) {
  EXPECT_THAT(Problems(Read(kModule)), ElementsAre(HasSubstr("name no interface")));
}

TEST(Lldp, ReadsEveryShape) {
  for (
      const char* const text :
      {R"({"lldp":{"interface":{"eth0":{"chassis":{"leaf1.example.org":{}},"port":{"id":{"type":"ifname","value":"swp1"},"descr":"to n1"}}}}})",
       R"({"lldp":{"interface":[{"eth0":{"chassis":{"leaf1":{}},"port":{"id":{"type":"local","value":"535"},"descr":"swp1"}}}]}})",
       R"({"lldp":[{"interface":[{"name":"eth0","chassis":[{"name":[{"value":"leaf1"}]}],"port":[{"id":[{"type":"ifname","value":"swp1"}]}]}]}]})"}) {
    EXPECT_THAT(Ids(Read(text), PartKind::kLink), ElementsAre("link/leaf1:swp1~n1:eth0")) << text;
  }
}

TEST(Lldp, PrefersTheNewerOfTwoNeighbours) {
  EXPECT_THAT(
      Ids(Read(
              R"({"lldp":{"interface":[{"eth0":{"age":"3 days, 00:00:01","chassis":{"old":{}},"port":{"id":{"type":"ifname","value":"swp1"}}}},
                  {"eth0":{"age":"0 day, 00:00:20","chassis":{"leaf1":{}},"port":{"id":{"type":"ifname","value":"swp1"}}}}]}})"),
          PartKind::kLink),
      ElementsAre("link/leaf1:swp1~n1:eth0"));
}

TEST(Lldp, ReportsTruncation) {
  EXPECT_THAT(Problems(Read("{\"lldp\": {\n\"interface\": [")),
              ElementsAre(StartsWith("2: the JSON is cut short")));
}

TEST(Ibnetdiscover, ListsEachLinkOnceAndNamesAnonymousAdaptersByGuid) {
  const Evidence evidence = Read(R"(switchguid=0xaa
Switch 65 "S-aa"  # "MF0;leaf12:MQM9701/U1" enhanced port 0 lid 1 lmc 0
[1] "H-b1"[1](b1)  # "node06 mlx5_0" lid 2 4xNDR
[2] "H-b2"[1](b2)  # "MT4129 ConnectX7   Mellanox Technologies" lid 3 4xNDR
[65] "H-b3"[1](b3)  # "Mellanox Technologies Aggregation Node" lid 4 4xNDR

Ca 1 "H-b1"  # "node06 mlx5_0"
[1](b1) "S-aa"[1]  # lid 2 lmc 0 "MF0;leaf12:MQM9701/U1" lid 1 4xNDR
)");
  EXPECT_THAT(Ids(evidence, PartKind::kLink),
              UnorderedElementsAre("link/leaf12:1~node06:mlx5_0", "link/0xb2:hca~leaf12:2"));
}

TEST(Ibnetdiscover, ReadsThePortsLayout) {
  const Evidence evidence = Read(
      "CA 88 1 0x00000000000000b1 4x HDR - SW 51 79 0x00000000000000aa ( 'w20 mlx5_3' - ' leaf1 ' )\nSW 24 1 "
      "0x00000000000000ab 4x SDR    'spine1 '\n");
  EXPECT_THAT(Ids(evidence, PartKind::kLink), ElementsAre("link/leaf1:79~w20:mlx5_3"));
  EXPECT_THAT(Ids(evidence, PartKind::kSwitch), ElementsAre("switch/leaf1", "switch/spine1"));
}

TEST(CablingDot, SkipsNodesAndCommentsAndReportsAnEdgeWithoutPorts) {
  const Evidence evidence = Read(R"(graph G {
  "leaf1" [function="leaf"]
  /* "leaf1":"swp7" -- "n7":"eth0"
  */ "leaf1":"swp1" -- "n1":"eth0" [color=red]; leaf1:swp2 -- n2:eth0 // spare
  "leaf1" -- "n3"
})");
  EXPECT_THAT(Ids(evidence, PartKind::kLink),
              ElementsAre("link/leaf1:swp1~n1:eth0", "link/leaf1:swp2~n2:eth0"));
  EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith("5: expected \"device\":\"port\"")));
}

}  // namespace
}  // namespace walkdown
