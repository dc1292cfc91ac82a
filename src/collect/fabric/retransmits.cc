// TCP retransmissions: the host's, and those of each socket of a job that has had any.
#include <map>

#include "base/text.h"
#include "collect/fabric/tcp_sockets.h"
#include "collect/registry.h"

/// @collectors `sockets`
/// It reads the retransmits of the host, and of the jobs' TCP sockets in the agent's network namespace. It
/// does so every 5 s, or every 15 s while there are none. It is tested on the kernel, against node_exporter.

namespace walkdown::inline collect {
namespace {

constexpr Family kOfHost{"walkdown_host_tcp_retransmits_total", "Segments that were sent again"};
constexpr Family kOfSocket{"walkdown_socket_retransmits_total",
                           "Segments that one socket of a job sent again"};
constexpr Family kSegments{"walkdown_socket_sent_segments_total", "All the segments of data that it sent"};
constexpr std::size_t kMostSockets = 256;

class SocketCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const std::optional<double> retransmits = HostRetransmits();
    out.Add(kOfHost, host_, retransmits);
    if (std::ranges::none_of(node.processes,
                             [](const LocalProcess& process) { return process.context.IsWork(); })) {
      shown_.clear();
      sockets_.clear();
      return {};
    }
    // Listing the sockets walks the kernel's whole table, so it waits until one of them has news.
    if (std::exchange(retransmits_, retransmits) != retransmits) quiet_.Hasten();
    if (quiet_.IsDue(machine().steady())) {
      TRY_ASSIGN(std::vector<TcpSocket> sockets, ListTcpSockets(machine()));
      Report(node, Follow(node, sockets), out);
    }
    out.measurements.insert(out.measurements.end(), shown_.begin(), shown_.end());
    return {};
  }

 private:
  struct Known {
    TcpSocket socket;
    int pid = 0;  // Zero for a socket of no job.
    std::uint32_t new_segments = 0;
    std::uint32_t new_retransmits = 0;
  };

  // The job's, with the busiest first.
  std::vector<const Known*> Follow(const NodeFacts& node, const std::vector<TcpSocket>& sockets) {
    const std::map<std::uint32_t, Known> before = std::exchange(sockets_, {});
    bool strangers = false;
    for (const TcpSocket& socket : sockets) {
      const auto last = before.find(socket.inode);
      strangers |= last == before.end();
      sockets_[socket.inode] =
          last == before.end()
              ? Known{socket}
              : Known{socket, last->second.pid, socket.sent_segments - last->second.socket.sent_segments,
                      socket.retransmits - last->second.socket.retransmits};
    }
    for (const LocalProcess& process : node.processes) {
      if (!strangers || !process.context.IsWork()) continue;
      for (const std::uint32_t inode : SocketsOf(fs(), process.pid)) {
        if (const auto known = sockets_.find(inode); known != sockets_.end() && known->second.pid == 0)
          known->second.pid = process.pid;
      }
    }
    std::vector<const Known*> owned;
    for (const auto& [inode, known] : sockets_) {
      if (node.Process(known.pid) != nullptr) owned.push_back(&known);
    }
    std::ranges::stable_sort(owned, std::greater(), &Known::new_segments);
    owned.resize(std::min(owned.size(), kMostSockets));
    return owned;
  }

  // The server gets the quiet ones too, since they clear the links that they cross.
  void Report(const NodeFacts& node, const std::vector<const Known*>& owned, CollectorOutput& out) {
    const Duration over = out.time - std::exchange(listed_, out.time);
    Observations said{.report = {.path = "sockets", .formats = {"agent"}, .status = SourceStatus::kRead},
                      .refs = {{}},
                      .ref_lines = {0}};
    shown_.clear();
    for (const Known* const known : owned) {
      const TcpSocket& socket = known->socket;
      if (known->new_segments > 0 && socket.local != socket.peer)
        said.retransmissions.push_back({{{socket.local, socket.peer, socket.peer_port},
                                         over,
                                         known->new_segments,
                                         known->new_retransmits},
                                        RefIndex{0},
                                        {ClockBase::kHostUtc, out.time}});
      if (socket.retransmits == 0) continue;
      const LabelSet labels = LabelSet()
                                  .With("src", socket.local)
                                  .With("sport", std::to_string(socket.local_port))
                                  .With("dst", socket.peer)
                                  .With("dport", std::to_string(socket.peer_port))
                                  .With(node.Process(known->pid)->context);
      shown_.push_back({&kOfSocket, labels, static_cast<double>(socket.retransmits)});
      shown_.push_back({&kSegments, labels, static_cast<double>(socket.sent_segments)});
    }
    if (!said.retransmissions.empty()) out.records.push_back(std::move(said));
  }

  // /proc/net/snmp has a line of names and a line of numbers, and both start with "Tcp:".
  std::optional<double> HostRetransmits() {
    const std::string_view tcp = After(fs().Poll("proc/net/snmp").value_or(""), "\nTcp:");
    const std::vector<std::string_view> names = Words(Before(tcp, "\n"));
    const std::vector<std::string_view> numbers = Words(Before(After(tcp, "\nTcp:"), "\n"));
    const auto column = static_cast<std::size_t>(std::ranges::find(names, "RetransSegs") - names.begin());
    return column < numbers.size() ? ParseDouble(numbers[column]) : std::nullopt;
  }

  LabelSet host_;
  Every quiet_{15s};
  std::optional<double> retransmits_;
  Time listed_;
  std::map<std::uint32_t, Known> sockets_;  // By inode.
  std::vector<Measurement> shown_;
};

}  // namespace

constexpr CollectorInfo kSocketCollector{
    .name = "sockets", .make = MakeCollector<SocketCollector>, .period = 5s};

}  // namespace walkdown::inline collect
