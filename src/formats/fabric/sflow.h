#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "formats/fabric/big_endian.h"
#include "formats/parser.h"

namespace walkdown {

bool IsSflowDatagram(std::string_view bytes);

// Decodes sFlow version 5: counter, flow and dropped-packet samples.
class SflowDecoder {
 public:
  explicit SflowDecoder(Sink& sink) : sink_(sink) {}

  // False when the datagram ends inside a sample. The samples before that one are kept.
  bool Decode(std::string_view datagram, Stamp received);

 private:
  bool FlowSample(BigEndian in, bool expanded);
  bool DropSample(BigEndian in);
  bool CounterSample(BigEndian in, bool expanded);
  void InterfaceCounters(std::uint32_t tag, BigEndian in, RefIndex port);
  void OpticCounters(BigEndian in, RefIndex port);
  RefIndex Port(std::uint32_t if_index, std::string_view name = {});

  Sink& sink_;
  std::string agent_;
  Stamp now_;
  std::map<std::string, std::string> agent_names_;
  std::map<std::pair<RefIndex, PacketKey>, std::size_t> open_flows_;  // Positions in Observations::flows.
};

}  // namespace walkdown
