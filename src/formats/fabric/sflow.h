#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/fabric/big_endian.h"
#include "formats/fabric/flow_key.h"
#include "formats/parser.h"

namespace walkdown::inline formats {

bool IsSflowDatagram(std::string_view bytes);

// Borrows from the datagram.
struct SflowHeader {
  std::string_view agent;  // 4 or 16 bytes.
  std::uint32_t sub_agent = 0;
  std::uint32_t sequence = 0;
  std::string_view samples;
};

SflowHeader ReadSflowHeader(std::string_view datagram);

struct SampledPacket {
  FlowKey flow;  // Its egress is an ifIndex, or 0 when it left by no one port.
  std::uint8_t opcode = 0;
  bool congestion_experienced = false;
  bool cnp = false;
  double bytes = 0;  // Scaled by the sampling rate.
};

struct SflowOptions {
  // The IEEE MIB counts sent PFC frames as requests. hsflowd counts received ones there.
  bool requests_are_sent = false;
  // When set, it gets the sampled packets of each datagram, and the sink does not.
  std::function<void(std::span<const SampledPacket>)> sampled;
};

// Decodes sFlow version 5: counter, flow and dropped-packet samples.
class SflowDecoder {
 public:
  explicit SflowDecoder(Sink& sink, SflowOptions options = {}) : sink_(sink), options_(std::move(options)) {}

  // False when the datagram ends inside a sample. The samples before that one are kept.
  bool Decode(std::string_view datagram, Stamp received);
  // Gives the sink the bytes of each flow's last bucket, and says why if no sample gave a flow.
  void Finish();

 private:
  struct OpenFlow {
    std::size_t position = 0;  // In Observations::flows.
    Time bucket;
    double bytes = 0;
  };
  struct Agent {
    std::string address;
    std::string name;
    FlowTable<OpenFlow> flows;
  };

  bool FlowSample(BigEndian in, bool expanded);
  bool DropSample(BigEndian in);
  bool CounterSample(BigEndian in, bool expanded);
  void AddFlows();
  void PortCounters(std::uint32_t tag, BigEndian in, RefIndex port);
  void PauseCounters(BigEndian in, RefIndex port);
  void HostCounters(std::uint32_t tag, BigEndian in);
  void OpticCounters(BigEndian in, RefIndex port);
  RefIndex Port(std::uint32_t if_index, std::string_view name = {});

  Sink& sink_;
  SflowOptions options_;
  absl::node_hash_map<std::string, Agent> agents_;  // By the bytes of their addresses.
  Agent* agent_ = nullptr;                          // Of the datagram at hand, as are the next two.
  Stamp now_;
  // Looked up together, their cache misses overlap.
  std::vector<SampledPacket> sampled_;
  std::size_t without_output_ = 0;  // Samples of IP packets.
};

}  // namespace walkdown::inline formats
