#include "check/node_check.h"

#include "base/text.h"
#include "check/computation.h"
#include "check/gpu_queries.h"
#include "check/kernel_messages.h"
#include "check/perftest_runs.h"
#include "check/tcp_flows.h"
#include "check/tool_tests.h"
#include "formats/fabric/rdma_name.h"

/// @collectors The tests of `check`
/// The default level has these tests. A reading of the node's state gets `--deadline`.
///
/// - `gpus` reads NVML or AMD SMI, and `nvidia-smi`, `amd-smi` or `hl-smi`: count, state, ECC, remaps,
///   NVLinks, the fabric and versions.
/// - `kernel-log` reads `/dev/kmsg` since the last repair, and needs root.
/// - `pcie` reads the widths in `/sys`. `acs` reads the PCIe switches above the GPUs, and needs root.
/// - `rdma-ports` reads each port's state and rate.
/// - `limits` reads the limits on locked memory and open files. `mounts` asks each shared file system for an
///   answer. `disk-space` reads the room in `/`, `/tmp`, `/var` and `/dev/shm`. `clock` asks chrony, ptp4l or
///   the kernel.
///
/// The level `quick` adds these. Each program gets two minutes.
///
/// - `diagnostic` runs `dcgmi diag --run 1`.
/// - `host-to-gpu`, `gpu-to-host` and `gpu-to-gpu` run `nvbandwidth`. On AMD they run `TransferBench`, or
///   else `rocm-bandwidth-test`.
/// - `rdma-loopback` runs `ib_write_bw` on each active port, from CPUs near its adapter.
/// - `all-reduce` runs `all_reduce_perf` of nccl-tests or rccl-tests, with 1 GiB.
/// - `same-results` runs one computation for 5 s on each NVIDIA GPU, with tensor cores from Ampere on. It
///   needs only the driver.
///
/// The level `load` adds the test `load`, which runs that computation for `--duration`, or `rvs` on AMD.
/// `dcgmi` then runs its level 2, and gets twelve minutes.
///
/// Reading the GPUs and the computation are tested on fake libraries. Their declarations are checked against
/// NVIDIA's headers, and `ptxas` compiles the kernel. The other programs are scripts that replay published
/// output, among which was no passing `dcgmi diag --json`. PCIe, ACS and RDMA ports are tested on made-up
/// `/sys` trees, and the rest on the kernel.

namespace walkdown::inline check {
namespace {

constexpr const char* kGpusAtWork = "the GPUs are at work, and the test needs an idle node";

void SkipDeeperTests(CheckLevel level, TestStatus status, const std::string& why, Results& results) {
  for (const NodeTest test :
       {NodeTest::kDiagnostic, NodeTest::kHostToGpu, NodeTest::kGpuToHost, NodeTest::kGpuToGpu,
        NodeTest::kAllReduce, NodeTest::kSameResults, NodeTest::kLoad}) {
    if (Describe(test).level <= level) results.Note(test, status, why);
  }
}

// Each speed is measured twice, and the better one counts.
void RunDeeperTests(const CheckOptions& options, const GpuQueries& gpus, const std::vector<RdmaPort>& ports,
                    NodeSampler& sampler, Results& results) {
  if (gpus.busy() || sampler.hung()) {
    SkipDeeperTests(options.level, TestStatus::kUnfinished,
                    gpus.busy() ? kGpusAtWork : "the GPUs' driver does not answer", results);
    return;
  }
  for (int run = 0; run < 2; ++run) {
    TimeRdmaLoopback(options.root, ports, results);
    if (gpus.gpus() == 0) continue;
    TimeCopies(gpus.vendor(), results);
    TimeAllReduce(gpus.gpus(), results);
  }
  if (gpus.gpus() == 0) {
    SkipDeeperTests(options.level, TestStatus::kNothingToTest, "no GPU was found", results);
    return;
  }
  RunDiagnostic(gpus.vendor(), options.level, results);
  RunComputation(options, gpus.vendor(), sampler, results);
  sampler.Sample();
}

void OfferToPartners(const std::string& interface, const std::vector<RdmaPort>& ports, Results& results) {
  const Result<TestAddress> address = AddressForTests(interface);
  if (!address) {
    results.Note(NodeTest::kBetweenHosts, TestStatus::kUnfinished, address.error().message);
    return;
  }
  results.sink().Property(results.host(), kTestAddress, address->interface + " " + address->ip, 0);
  if (address->gigabits > 0)
    results.sink().Sample(results.sink().Ref({.kind = RefKind::kNic, .netdev = address->interface}, 0),
                          Signal::kLinkRate, address->gigabits, 0);
  std::vector<std::string> names;
  for (const RdmaPort& port : ports) names.push_back(RdmaPortName(port.device, port.port));
  if (interface.empty() && IsInstalled(kPerftestProgram))
    results.sink().Property(results.host(), kPerftestPorts, Join(names, ","), 0);
}

}  // namespace

NodeCheck CheckNode(const CheckOptions& options) {
  NodeCheck check{.repaired_at = options.repaired ? LastKernelMessage(options.root) : std::nullopt};
  Results results(options.host);
  NodeSampler sampler(options, results);
  GpuQueries gpus;
  gpus.Start(options);
  sampler.Start();
  const std::vector<RdmaPort> ports = CheckRdmaPorts(options, results);
  CheckLimits(options, !ports.empty(), results);
  CheckFileSystems(options, results);
  gpus.Finish(sampler, CheckPciBus(options, sampler.node(), results), results);
  if (options.level != CheckLevel::kDefault) RunDeeperTests(options, gpus, ports, sampler, results);
  if (options.interface && gpus.busy())
    results.Note(NodeTest::kBetweenHosts, TestStatus::kUnfinished, kGpusAtWork);
  if (options.interface && !gpus.busy()) OfferToPartners(*options.interface, ports, results);
  sampler.Finish();
  // Last, so that it holds what the tests provoked.
  CheckKernelLog(options, check.repaired_at, results);
  check.files = results.Finish();
  return check;
}

}  // namespace walkdown::inline check
