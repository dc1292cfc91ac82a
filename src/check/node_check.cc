#include "check/node_check.h"

#include "base/text.h"
#include "check/computation.h"
#include "check/gpu_queries.h"
#include "check/kernel_messages.h"
#include "check/perftest_runs.h"
#include "check/tcp_flows.h"
#include "check/tool_tests.h"
#include "formats/fabric/rdma_name.h"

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
