// The identity graph: parts, and the time-bounded edges between them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "model/observations/pci_address.h"
#include "model/observations/records.h"

namespace walkdown::inline model {

enum class PartKind : std::uint8_t {
  kJob,
  kRank,
  kHost,
  kGpu,
  kNvlink,
  kNvswitch,
  kNvdomain,
  kNic,
  kPort,
  kSwitch,
  kLink,
  kDisk,
  kMount,
};
// The first field of a part id.
std::string_view ToString(PartKind kind);

enum class PartIndex : std::uint32_t {};

struct Origin {
  std::uint32_t source = 0;  // A position in Evidence::sources.
  std::uint32_t line = 0;

  auto operator<=>(const Origin&) const = default;
};

// A version, a setting or a serial number.
struct Property {
  std::string value;
  Origin origin;
};

// It names one piece of hardware, so it goes on a ticket and is never compared between runs.
inline constexpr std::string_view kSerialNumber = "serial number";

struct Part {
  PartKind kind = PartKind::kHost;
  std::string name;                 // The id without its kind: "node06/mlx5_6".
  std::optional<PartIndex> parent;  // An NVLink's GPU; else the host or switch that holds the part.
  Origin origin;

  std::string label;  // Its name within the device: "mlx5_6", "swp33".
  std::string netdev;
  std::string model;
  std::optional<PciAddress> pci;
  std::optional<int> number;  // GPU index, NVLink, NVSwitch or global rank.
  std::optional<int> pid;
  std::vector<std::string> ip_addresses;
  std::map<std::string, Property, std::less<>> properties;
  std::vector<std::string> aliases;  // The ids it would have had with less evidence.
  bool unnamed = false;              // A stand-in for a host that no source names.

  std::string Id() const;
};

enum class EdgeKind : std::uint8_t {
  kRunsOn,    // rank -> GPU
  kSendsVia,  // GPU -> NIC
  kCabled,    // NIC or port -> link, as found
  kPlanned,   // NIC or port -> link, as the cabling plan has it
  kInDomain,  // GPU or host -> NVLink domain
  kUnder,     // host or switch -> the switch above it in the scheduler's tree
};

struct Edge {
  EdgeKind kind{};
  PartIndex from{};
  PartIndex to{};
  Basis basis = Basis::kObserved;
  Interval valid;
  Origin origin;
};

class Graph {
 public:
  // Returns the part that already has this id, if there is one.
  PartIndex Add(Part part);
  void Connect(const Edge& edge);
  void SetParent(PartIndex part, PartIndex parent);
  Part& Edit(PartIndex index) { return nodes_[static_cast<std::size_t>(index)].part; }

  const Part& operator[](PartIndex index) const { return NodeAt(index).part; }
  std::size_t size() const { return nodes_.size(); }
  // By id or alias.
  std::optional<PartIndex> Find(const std::string& id) const;
  const std::vector<PartIndex>& OfKind(PartKind kind) const;
  std::vector<PartIndex> Children(PartIndex parent, PartKind kind) const;

  // With no time, these give the edges that are still valid.
  std::vector<Edge> From(PartIndex part, EdgeKind kind, std::optional<Time> at = {}) const;
  std::vector<Edge> To(PartIndex part, EdgeKind kind, std::optional<Time> at = {}) const;

  // The host or switch that holds a part, or that it is. For a link, the host at one of its ends.
  std::optional<PartIndex> DeviceOf(PartIndex part) const;
  std::optional<PartIndex> HostOf(PartIndex part) const;
  // The cable in a NIC or port: as found, else as planned.
  std::optional<Edge> CableAt(PartIndex end, std::optional<Time> at = {}) const;
  std::optional<PartIndex> FarEnd(PartIndex end, std::optional<Time> at = {}) const;
  // The two ends of a link; any other part is its own only end.
  std::vector<PartIndex> Ends(PartIndex link) const;

 private:
  struct Node {
    Part part;
    std::vector<PartIndex> children;
    std::vector<Edge> outgoing;
    std::vector<Edge> incoming;
  };
  const Node& NodeAt(PartIndex index) const { return nodes_[static_cast<std::size_t>(index)]; }

  std::vector<Node> nodes_;
  std::unordered_map<std::string, PartIndex> by_id_;
  std::unordered_map<std::string, PartIndex> by_alias_;
  std::unordered_map<PartKind, std::vector<PartIndex>> by_kind_;
};

// The part that a user means: by its id, or by a host's name, a UUID or "leaf12:swp33". `flag` names the
// argument.
Result<PartIndex> FindPart(const Graph& graph, const std::string& typed, const std::string& flag);

// How an operator would say it: "GPU 3 of node06", "the link leaf12:swp33 - node06:mlx5_6".
std::string Spoken(const Graph& graph, PartIndex index);

}  // namespace walkdown::inline model
