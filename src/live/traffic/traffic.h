#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "live/fleet/fleet.h"
#include "live/stores.h"
#include "live/traffic/exporter_trust.h"

namespace walkdown::inline live {

struct TopFlow {
  PacketKey packet;
  std::string device;  // The address of the exporter that saw most of it.
  std::string port;
  double bytes = 0;
  std::uint16_t vlan = 0;
  std::uint32_t vxlan = 0;
  std::optional<std::uint8_t> opcode;  // Of its last RoCE packet.
  std::uint32_t samples = 0;
  std::uint32_t marked = 0;  // Of those, with ECN's mark,
  std::uint32_t cnps = 0;    // and congestion notifications.
};

struct TopDrop {
  PacketKey packet;
  std::string device;
  std::uint32_t reason = 0;
  std::uint64_t packets = 0;
};

struct TrafficSecond {
  Interval span;
  std::vector<TopFlow> flows;
  std::vector<TopDrop> drops;
};

class FlowExporterState;

// Sums sFlow and IPFIX by exporter, in bounded memory. Any thread may call.
class Traffic {
 public:
  struct Counters {
    Counter datagrams;
    Counter sflow_samples;
    Counter flow_records;
    Counter lost_datagrams;  // By their sequence numbers.
    Counter lost_records;    // IPFIX numbers records, and not datagrams.
    Counter malformed;
    Counter without_template;
    Counter over_limit;    // Datagrams that were not read.
    Counter unattributed;  // Samples that only count towards their port.
    Counter not_stored;    // Seconds of counters, flows and drops.
    Counter flows;
    Counter not_believed;  // Exporters, in the last second.
  };

  Traffic(const Settings& settings, Fleet& fleet);
  ~Traffic();

  // `sender` is 4 or 16 bytes.
  void Receive(std::string_view sender, std::string_view datagram, Time now);
  // Ends the second. Returns the counters and drops since the last call, and the flows of a bucket that is
  // full, or with `all` of any. What an exporter that is not believed has sent shows only in Recent.
  std::vector<Observations> Drain(Time now, bool all);
  // The oldest first.
  std::vector<TrafficSecond> Recent(std::size_t seconds);

  // The seconds that the other servers have not been told of, and one of theirs.
  std::vector<TrafficSecond> TakeUntold();
  void Hear(const TrafficSecond& second);

  Counters& counters() { return counters_; }

 private:
  struct Drained {
    std::string key;
    ExporterIdentity identity;
    std::vector<Observations> sources;
  };

  std::vector<Drained> EndSecond(Time now, bool all);

  const Settings& settings_;
  Fleet& fleet_;
  Counters counters_;
  std::mutex mutex_;
  std::shared_ptr<const ServerConfig> config_;
  absl::flat_hash_map<std::string, std::unique_ptr<FlowExporterState>>
      exporters_;  // By the bytes of its address and its sender's.
  std::deque<TrafficSecond> seconds_;
  std::vector<TrafficSecond> untold_;
  TrafficSecond early_;  // What others have told of a second that has not ended here.
  std::optional<Time> drained_;
  std::size_t pending_ = 0;
};

}  // namespace walkdown::inline live
