#include "support/files.h"

namespace walkdown {
namespace {

TEST(NvidiaSmiList, KeepsMaskedGpusApartAndSkipsMigDevices) {
  const Evidence evidence = Read(R"(GPU 0: NVIDIA H100 (UUID: GPU-00000000-0000-0000-0000-000000000000)
  MIG 3g.40gb     Device  0: (UUID: MIG-11111111-2222-3333-4444-555555555555)
GPU 1: NVIDIA H100 (UUID: GPU-00000001-0000-0000-0000-000000000001)
GPU 2: NVIDIA H100 (UUID: GPU-5f8e1111-2222-3333-4444-555555555555)
Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error
)");
  EXPECT_THAT(Ids(evidence, PartKind::kGpu),
              UnorderedElementsAre("gpu/n1/0", "gpu/n1/1", "gpu/GPU-5f8e1111-2222-3333-4444-555555555555",
                                   "gpu/n1/0000:3b:00.0"));
  EXPECT_THAT(Events(evidence), ElementsAre("gpu_unreachable gpu/n1/0000:3b:00.0"));
}

TEST(NvidiaSmiNvlink, ReadsSpeedsAndCounters) {
  const Evidence evidence = Read(
      "GPU 0: NVIDIA H100 (UUID: GPU-a)\n\t Link 0: 25 GB/s\n\t Link 1: <inactive>\n\t Link 1: Replay "
      "Errors: 17\n\t Link 1: CRC Errors: many\n");
  EXPECT_THAT(Samples(evidence, "nvlink/GPU-a/0", Signal::kNvlinkSpeed), ElementsAre(25e9));
  EXPECT_THAT(Samples(evidence, "nvlink/GPU-a/1", Signal::kNvlinkSpeed), ElementsAre(0));
  EXPECT_THAT(Samples(evidence, "nvlink/GPU-a/1", Signal::kNvlinkReplays), ElementsAre(17));
  EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith(R"(5: expected a count, found "many")")));
}

TEST(NvidiaSmiQuery, KnowsAKeyByItsParents) {
  const Evidence evidence = Read(R"(Attached GPUs : 2
GPU 00000000:19:00.0
    GPU UUID : GPU-a
    Clocks Event Reasons
        Idle : Active
        SW Thermal Slowdown : Not Active
        HW Slowdown : Active
            HW Power Brake Slowdown : Active
    Temperature
        GPU Current Temp : 29 C
        GPU T.Limit Temp : 56 C
    Clocks
        SM : 86 MHz
    Max Clocks
        SM : 1980 MHz
)");
  EXPECT_THAT(Samples(evidence, "gpu/GPU-a", Signal::kSmClock), ElementsAre(86));
  EXPECT_THAT(Samples(evidence, "gpu/GPU-a", Signal::kGpuTemperature), ElementsAre(29));
  EXPECT_THAT(Samples(evidence, "gpu/GPU-a", Signal::kThrottleReasons), ElementsAre(0x88));
  EXPECT_THAT(Problems(evidence), ElementsAre("15: the output announces 2 GPUs and holds 1"));
}

TEST(NvidiaSmiCsv, ReadsALoopAndSkipsNonValues) {
  const Evidence evidence =
      Read(R"(timestamp, index, clocks.current.sm [MHz], utilization.gpu [%], clocks_throttle_reasons.active
2026/03/02 14:00:00.000, 0, 1980 MHz, [N/A], 0x0000000000000000
2026/03/02 14:00:01.000, 0, 900 MHz, 100 %, 0x0000000000000020
2026/03/02 14:00:02.000, 0, 9
)");
  EXPECT_THAT(Samples(evidence, "gpu/n1/0", Signal::kSmClock), ElementsAre(1980, 900));
  EXPECT_THAT(Samples(evidence, "gpu/n1/0", Signal::kGpuUtilisation), ElementsAre(1));
  EXPECT_THAT(Samples(evidence, "gpu/n1/0", Signal::kThrottleReasons), ElementsAre(0, 0x20));
  EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith("4: expected 5 columns")));
}

TEST(NvidiaSmiTopology, NamesNicsFromTheLegendAndKeepsTies) {
  const Evidence evidence = Read(
      "\t\x1b[4mGPU0\tGPU1\tNIC0\tNIC1\tCPU Affinity\x1b[0m\nGPU0\t X \tNV18\tSYS\tPIX\t0-55\nGPU1 NV18 X "
      "NODE NODE 0-55\n"
      "NIC0\tSYS\tNODE\t X \tSYS\n\nNIC Legend:\n  NIC0: mlx5_4\n  NIC1: rocep2\n");
  EXPECT_THAT(Targets(evidence, "gpu/n1/0", EdgeKind::kSendsVia), ElementsAre("nic/n1/rocep2"));
  EXPECT_THAT(Targets(evidence, "gpu/n1/1", EdgeKind::kSendsVia),
              ElementsAre("nic/n1/mlx5_4", "nic/n1/rocep2"));
}

}  // namespace
}  // namespace walkdown
