// What a job needs of its host, its storage and its peers, and did not get. logged_failures.cc finds these.
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

CauseSpec ConfigLimitsCause() {
  return {.id = "config.limits"_cause,
          .texts = {.predicate = "reached a resource limit",
                    .needs = kWholeLog,
                    .confirm = "`ulimit -a` and `df -h /dev/shm`, run inside the job, show the limits. It "
                               "does not disturb the job.",
                    .action = "Raise the limit in the job's container or in the scheduler's unit, or use "
                              "less. Drain no host."},
          .owner = Owner::kPlatform,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kHostIfAlone,
          .needs = {kJobOutput}};
}

CauseSpec ConfigNetworkCause() {
  return {
      .id = "config.network"_cause,
      .texts =
          {.predicate = "cannot reach the address that it was given",
           .needs = kWholeLog,
           .confirm = "`ip -br addr` and `ss -ltnp`, run inside the job, show its interfaces and "
                      "the ports in use. It does not disturb the job.",
           .action =
               "Correct the address, port or interface (MASTER_ADDR, MASTER_PORT, "
               "NCCL_SOCKET_IFNAME, NCCL_IB_GID_INDEX), the firewall or the subnet manager. Drain no host."},
      .owner = Owner::kPlatform,
      .drain = Drain::kNever,
      .rerun = Rerun::kFailsAgain,
      .shown_by = Telemetry::kJobLog,
      .locus = Locus::kHostIfAlone,
      .needs = {kJobOutput}};
}

CauseSpec ConfigSoftwareCause() {
  return {.id = "config.software"_cause,
          .texts = {.predicate = "has software whose versions do not fit",
                    .needs = kWholeLog,
                    .confirm = "Compare `nvidia-smi` and `python -m torch.utils.collect_env`, run inside the "
                               "job, with a host or an image that works. It does not disturb the job.",
                    .action = "Match the image to the host's driver and GPU, or repair the host's driver or "
                              "Fabric Manager. The hardware is fine."},
          .owner = Owner::kPlatform,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kHostIfAlone,
          .needs = {kJobOutput}};
}

CauseSpec StorageFullCause() {
  return {.id = "storage.full"_cause,
          .texts = {.predicate = "ran out of disk space or quota",
                    .needs = kWholeLog,
                    .confirm = "`df -h`, `df -i` and `quota` on the path that was written show which is "
                               "exhausted. It does not disturb the job.",
                    .action = "Free space or raise the quota, and delete the half-written checkpoint before "
                              "resuming. Drain no host."},
          .owner = Owner::kStorage,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kJob,
          .needs = {kJobOutput}};
}

CauseSpec StorageErrorCause() {
  return {.id = "storage.error"_cause,
          .texts = {.predicate = "got an error from its storage",
                    .needs = kWholeLog,
                    .confirm = "`dmesg -T` on the host shows the disk's or the file system's own error. It "
                               "does not disturb the job.",
                    .action = "Check the mount or the disk behind the path, and whether a file was replaced "
                              "while it was open. Drain no host for a shared file system."},
          .owner = Owner::kStorage,
          .drain = Drain::kAlways,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kJob,
          .needs = {kJobOutput},
          .explains = {{Reach::kPart, {"storage.slow"_cause}}}};
}

CauseSpec LinkUnreachableCause() {
  return {.id = "link.unreachable"_cause,
          .texts = {.predicate = "ran out of retries on an RDMA transfer",
                    .needs = "the job's NCCL log (NCCL_DEBUG=WARN)",
                    .confirm = "Check that the peer's process was still alive, then run `ibstat` and "
                               "`ib_write_bw` between the two hosts. It does not disturb the job.",
                    .action = "Read the peer's log first: the rank that reports this is usually the victim. "
                              "Drain no host before a port or a cable shows a fault."},
          .owner = Owner::kNetwork,
          .drain = Drain::kIfItMayBeHardware,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kPeerLink,
          .needs = {kJobOutput},
          .retest = Retest{.between_hosts = true}};
}

}  // namespace

Rule SurroundingsRule() {
  return {{ConfigLimitsCause(), ConfigNetworkCause(), ConfigSoftwareCause(), StorageFullCause(),
           StorageErrorCause(), LinkUnreachableCause()}};
}

}  // namespace walkdown::inline diagnose
