#include "support/files.h"

namespace walkdown {
namespace {

TEST(KernelLog, EveryTimeFormatGivesTheSameMoment) {
  for (const std::string prefix :
       {"[ 3600.000000] ", "[Mon Mar  2 14:00:00 2026] ", "2026-03-02T09:00:00,000001-05:00 ",
        "kern  :warn  : 2026-03-02T14:00:00,5+00:00 ", "4,17,3600000000,-;",
        "Mar  2 14:00:00 n1 kernel: [ 3600.0] ", "2026-03-02T22:00:00+0800 n1 kernel: ", "<4>[3600.0] "}) {
    SCOPED_TRACE(prefix);
    const Evidence evidence =
        Resolve({{"boot", "node_boot_time_seconds{instance=\"n1\"} 1772456400 1772460000\n"},
                 {"n1.log", prefix + "NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.\n"}});
    EXPECT_THAT(Events(evidence), ElementsAre("xid 79 gpu/n1/0000:91:00.0 2026-03-02T14:00:00Z"));
  }
}

TEST(KernelLog, GroupsRepeatsAndKeepsEveryCode) {
  const Evidence evidence =
      Read(R"([10.0] NVRM: GPU at PCI:0000:19:00: GPU-b6c3b2be-c55b-d076-fa0e-d464e4c7e08b
[10.1] NVRM: Xid (PCI:0000:19:00): 48, pid='<unknown>', DBE
[10.2] NVRM: Xid (PCI:0000:19:00): 94, pid='<unknown>', Contained
[10.3] NVRM: Xid (PCI:0000:19:00): 94, pid=77, Ch 9
)");
  EXPECT_THAT(Events(evidence), ElementsAre("xid 48 gpu/GPU-b6c3b2be-c55b-d076-fa0e-d464e4c7e08b",
                                            StartsWith("xid 94 gpu/GPU-b6c3")));
  EXPECT_EQ(evidence.events[1].pid, 77);
}

TEST(KernelLog, AnSxidIsNoXidAndNonFatalIsNotFatal) {
  const Evidence evidence =
      Read("[1.0] nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Non-fatal, Link 48\n");
  EXPECT_THAT(Events(evidence), ElementsAre("sxid 20034 nvswitch/n1/1"));
  EXPECT_EQ(evidence.events[0].fault, FaultClass::kRoutine);
  EXPECT_THAT(Ids(evidence, PartKind::kGpu), IsEmpty());
}

TEST(KernelLog, ReadsAPaddedLinkAsDecimal) {
  EXPECT_THAT(
      Events(Read(
          "[1.0] NVRM: Xid (PCI:0009:01:00): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 08 (0x002001c6 0x0)\n"
          "[1.0] NVRM: Xid (PCI:0009:01:00): 149, NETIR Fatal XC0 i0 Link -1 (0x00000006 0x0)\n")),
      ElementsAre("xid 149 nvlink/n1/0009:01:00.0/8", "xid 149 gpu/n1/0009:01:00.0"));
}

TEST(KernelLog, FindsALostGpuWithoutAnXid) {
  EXPECT_THAT(Events(Read("[1.0] NVRM: The NVIDIA GPU 0000:29:00.0\n  NVRM: (PCI ID: 10de:2330) installed in "
                          "this system has\n  NVRM: fallen off the bus and is not responding\n")),
              ElementsAre("gpu_unreachable gpu/n1/0000:29:00.0"));
}

TEST(KernelLog, DoesNotDateAnEarlierBootFromTheLast) {
  const Evidence evidence =
      Resolve({{"boot", "node_boot_time_seconds{instance=\"n1\"} 1772456400 1772460000\n"},
               {"n1.log", "[3600.0] NVRM: Xid (PCI:0000:91:00): 79, gone\n[0.0] Linux version 6.1\n"}});
  EXPECT_THAT(Events(evidence), Contains("xid 79 gpu/n1/0000:91:00.0"));
}

TEST(KernelLog, ReportsATornXid) {
  EXPECT_THAT(Problems(Read("[1.0] ok\n[2.0] NVRM: Xid (PCI:0000:9")),
              ElementsAre(StartsWith("2: expected 'Xid (PCI:address): code,'")));
}

}  // namespace
}  // namespace walkdown
