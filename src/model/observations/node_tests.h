// What `walkdown check` and the field's own test programs report.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace walkdown::inline model {

// In the order of depth. Each includes those before it.
enum class CheckLevel : std::uint8_t { kDefault, kQuick, kLoad };
inline constexpr auto kCheckLevelNames = std::to_array<std::string_view>({"default", "quick", "load"});

// The numbers of the enums below are stored, so a new one goes last.
enum class NodeTest : std::uint8_t {
  kGpus,
  kKernelLog,
  kPcie,
  kRdmaPorts,
  kAcs,
  kLimits,
  kMounts,
  kDiskSpace,
  kClock,
  kDiagnostic,
  kHostToGpu,
  kGpuToHost,
  kGpuToGpu,
  kRdmaLoopback,
  kAllReduce,
  kSameResults,
  kLoad,
  kBetweenHosts,
  kTcpLoopback,
};

struct NodeTestInfo {
  std::string_view name;
  std::string_view words;  // As it reads in a sentence.
  CheckLevel level{};
};
const NodeTestInfo& Describe(NodeTest test);

enum class TestStatus : std::uint8_t {
  kRan,
  kNothingToTest,  // The node has no such part.
  kUnavailable,    // Its program is not installed, or this user may not run it.
  kUnfinished,     // It was busy, timed out or broke off. That may be the node's fault, or not.
};
inline constexpr auto kTestStatusNames =
    std::to_array<std::string_view>({"ran", "nothing_to_test", "unavailable", "unfinished"});

// How one test of the subject host went. What it found is in other records.
struct TestDetail {
  NodeTest test{};
  TestStatus status{};
  std::string why;  // It did not run.
};

struct SpeedDetail {
  NodeTest test{};
  double bytes_per_second = 0;
  std::string device;  // Where the subject is a host: the tool's number for a GPU that it does not identify.
};

enum class SpecKey : std::uint8_t {
  kGpuModel,
  kGpus,
  kNvlinks,
  kAcsBridges,
  kRdmaPort,  // In Gb/s.
  kVersion,
  kLimit,
  kMount,
  kSpeed,  // In GB/s.
};

struct SpecKeyInfo {
  std::string_view field;
  bool has_names = false;  // The field is a map.
  bool is_text = false;
};
inline constexpr auto kSpecKeys = std::to_array<SpecKeyInfo>({{"gpu_model", false, true},
                                                              {"gpus"},
                                                              {"nvlinks"},
                                                              {"acs_bridges"},
                                                              {"rdma_ports", true},
                                                              {"versions", true, true},
                                                              {"limits", true},
                                                              {"mounts", true, true},
                                                              {"speeds", true}});
inline constexpr std::string_view kSpecSchema = "walkdown.spec/1";

// One thing that a node has, or should have.
struct SpecEntry {
  SpecKey key{};
  std::string name;
  std::string text;
  double number = 0;
  std::uint32_t line = 0;
};

// Properties of a host.
inline constexpr std::string_view kGpusOnBus = "gpus on the bus";
inline constexpr std::string_view kAcsBridges = "bridges with ACS";
inline constexpr std::string_view kLimitPrefix = "limit on ";
inline constexpr std::string_view kMountPrefix = "mount ";
inline constexpr std::string_view kTestAddress = "address for tests";
inline constexpr std::string_view kPerftestPorts = "ports for perftest";  // With a comma between them.
// Of a GPU: the digest of each different result that the same computation gave, with a comma between them.
inline constexpr std::string_view kResultDigests = "result digests";

}  // namespace walkdown::inline model
