#include "schedulers/slurm_nodes.h"

#include <gmock/gmock.h>

namespace walkdown {
namespace {

constexpr const char* kMark = "walkdown plan 3 of 2026-03-02T14:03:10Z";

std::string Reservation(const std::string& name, const std::string& nodes) {
  return "ReservationName=" + name + " StartTime=now\n   Nodes=" + nodes +
         " NodeCnt=1 Flags=MAINT,IGNORE_JOBS\n   Users=root State=ACTIVE\n\n";
}

std::string Ours() {
  return Reservation(ReservationNamed(std::string(kMark) + ": gpu.lost on gpu/n1/0"), "n1");
}

SlurmNode NodeIn(const std::string& state, const std::string& reason, const std::string& reservations) {
  return ReadSlurmNodes("NodeName=n1 Arch=x86_64\n   State=" + state + " ThreadsPerCore=1\n" +
                            (reason.empty() ? "" : "   Reason=" + reason + " [root@2026-03-02T14:03:10]\n"),
                        reservations)
      .at(0);
}

TEST(SlurmNodes, OurReservationHoldsANodeUntilAnotherDrainsOrReservesIt) {
  EXPECT_FALSE(NodeIn("IDLE", "", "No reservations in the system\n").node.held);
  EXPECT_TRUE(NodeIn("IDLE+MAINTENANCE+RESERVED", "", Ours()).node.IsHeldUnder(kMark));
  const SlurmNode drained = NodeIn("IDLE+DRAIN+MAINTENANCE", "fan swap", Ours());
  EXPECT_TRUE(drained.node.foreign);
  EXPECT_FALSE(drained.needs_resume);
  EXPECT_TRUE(NodeIn("IDLE+MAINTENANCE", "", Ours() + Reservation("firmware", "n[1-4]")).node.foreign);
}

TEST(SlurmNodes, ANodeThatSlurmSetDownInOurRepairStaysOursAndIsNotResumed) {
  for (const char* const reason : {"Node unexpectedly rebooted", "Not responding", "reboot timed out"}) {
    const SlurmNode down = NodeIn("DOWN+MAINTENANCE", reason, Ours());
    EXPECT_TRUE(down.node.IsHeldUnder(kMark)) << reason;
    EXPECT_FALSE(down.node.ready) << reason;
    EXPECT_FALSE(down.needs_resume) << reason;
  }
  const SlurmNode rebooting = NodeIn("DOWN+MAINTENANCE+REBOOT_ISSUED", "reboot issued", Ours());
  EXPECT_TRUE(rebooting.node.IsHeldUnder(kMark));
  EXPECT_FALSE(rebooting.node.ready);
  EXPECT_TRUE(NodeIn("IDLE+MAINTENANCE", "", Ours()).node.ready);
  EXPECT_TRUE(NodeIn("DOWN+MAINTENANCE", "power work", Ours()).node.foreign);
}

TEST(SlurmNodes, AStoredPlanStillHoldsTheNodeThatItDrained) {
  const SlurmNode drained = NodeIn("IDLE+DRAIN", std::string(kMark) + ": gpu.lost on gpu/n1/0", "");
  EXPECT_TRUE(drained.node.IsHeldUnder(kMark));
  EXPECT_TRUE(drained.needs_resume);
}

}  // namespace
}  // namespace walkdown
