#pragma once

#include <map>
#include <optional>

#include "formats/fabric/sflow.h"
#include "live/traffic/traffic.h"

namespace walkdown::inline live {

// All that is known of one sender of sFlow or IPFIX. It shares nothing with the others but their counters.
class FlowExporterState {
 public:
  FlowExporterState(std::string_view sender, std::string_view address, Traffic::Counters& counters);

  // Each returns whether the datagram left something that waits for Drain, besides sums.
  bool ReadSflow(const SflowHeader& header, std::string_view datagram, const ServerConfig& config, Time now);
  bool ReadIpfix(std::string_view datagram, Time now);
  // Adds to `second` its `top` largest flows, of those that have `least_bytes`.
  void Drain(Time now, bool all, std::size_t top, double least_bytes, TrafficSecond& second,
             std::vector<Observations>& sources);

  Time heard() const { return heard_; }
  const ExporterIdentity& identity() const { return identity_; }
  // The next Drain gives its name again.
  void RepeatName() { name_told_ = false; }

 private:
  struct FlowSum {
    double bucket_bytes = 0;
    double bytes = 0;  // This and the rest are of the current second.
    std::uint32_t samples = 0;
    std::uint32_t marked = 0;
    std::uint32_t cnps = 0;
    std::uint8_t opcode = 0;
  };
  struct Pending {
    Observations said;
    Sink sink{said};
    std::optional<SflowDecoder> decoder;
  };

  Pending& Waiting();
  void Count(const SampledPacket& sample);
  void AddTopFlows(std::size_t top, double least_bytes, TrafficSecond& second);
  // Returns how many were skipped.
  std::uint32_t Follow(std::uint64_t stream, std::uint32_t sequence, std::uint32_t length);
  std::string PortName(std::uint32_t if_index) const;
  void DrainPending(TrafficSecond& second, std::vector<Observations>& sources);
  void DecodeIpfix(Observations& said, TrafficSecond& second);
  Observations CloseBucket();
  Observations Source(std::string_view protocol) const;

  ExporterIdentity identity_;
  std::string address_;
  Traffic::Counters& counters_;
  std::uint64_t most_flows_ = 0;
  Time heard_;
  Time bucket_;
  bool name_told_ = false;
  std::map<std::uint32_t, std::string> port_names_;
  std::map<std::uint64_t, std::uint32_t> next_sequence_;  // By sub-agent or domain.
  FlowTable<FlowSum> flows_;
  std::unique_ptr<Pending> pending_;
  // The last IPFIX message with each template, and with each template's options, by domain and id.
  std::map<std::tuple<std::uint32_t, std::uint16_t, bool>, FlowExport> templates_;
};

}  // namespace walkdown::inline live
