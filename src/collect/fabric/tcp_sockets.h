// The TCP sockets of the agent's network namespace, and the processes that hold them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collect/collector.h"

namespace walkdown::inline collect {

struct TcpSocket {
  std::string local;
  std::uint16_t local_port = 0;
  std::string peer;
  std::uint16_t peer_port = 0;
  std::uint32_t inode = 0;
  std::uint32_t retransmits = 0;
  std::uint32_t sent_segments = 0;
};

// Those that are connected.
Result<std::vector<TcpSocket>> ListTcpSockets(const Machine& machine);
// Their inodes.
std::vector<std::uint32_t> SocketsOf(const HostFs& fs, int pid);
// The process that connected from that port to one on loopback.
std::optional<int> CallerOf(const Machine& machine, std::uint16_t from_port, std::uint16_t to_port);

}  // namespace walkdown::inline collect
