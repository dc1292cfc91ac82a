#include "model/observations/node_tests.h"

namespace walkdown::inline model {

const NodeTestInfo& Describe(NodeTest test) {
  using enum CheckLevel;
  static constexpr auto kTests = std::to_array<NodeTestInfo>({
      {"gpus", "the GPUs' state"},
      {"kernel-log", "the kernel log"},
      {"pcie", "PCIe widths"},
      {"rdma-ports", "RDMA ports"},
      {"acs", "ACS"},
      {"limits", "limits"},
      {"mounts", "mounts"},
      {"disk-space", "disk space"},
      {"clock", "the clock"},
      {"diagnostic", "the vendor's diagnostic", kQuick},
      {"host-to-gpu", "host-to-GPU copies", kQuick},
      {"gpu-to-host", "GPU-to-host copies", kQuick},
      {"gpu-to-gpu", "GPU-to-GPU copies", kQuick},
      {"rdma-loopback", "RDMA loopback", kQuick},
      {"all-reduce", "the all-reduce within the node", kQuick},
      {"same-results", "the same computation on every GPU", kQuick},
      {"load", "sustained load", kLoad},
      {"between-hosts", "transfers between hosts"},
      {"tcp-loopback", "TCP loopback"},
  });
  static_assert(kTests.size() == static_cast<std::size_t>(NodeTest::kTcpLoopback) + 1);
  return kTests.at(static_cast<std::size_t>(test));
}

}  // namespace walkdown::inline model
