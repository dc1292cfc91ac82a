#include "collect/fabric/tcp_sockets.h"

#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "formats/fabric/ip_address.h"

namespace walkdown::inline collect {
namespace {

// The bit of TCP_ESTABLISHED.
constexpr std::uint32_t kEstablished = 1U << 1U;

TcpSocket SocketIn(std::string_view message) {
  const auto header = StructIn<inet_diag_msg>(message);
  const auto counts = StructIn<tcp_info>(AttributeIn(message, sizeof header, INET_DIAG_INFO));
  const std::size_t length = header.idiag_family == AF_INET ? 4 : 16;
  return {.local = AddressFromBytes(BytesOf(header.id.idiag_src).substr(0, length)),
          .local_port = ntohs(header.id.idiag_sport),
          .peer = AddressFromBytes(BytesOf(header.id.idiag_dst).substr(0, length)),
          .peer_port = ntohs(header.id.idiag_dport),
          .inode = header.idiag_inode,
          .retransmits = counts.tcpi_total_retrans,
          .sent_segments = counts.tcpi_data_segs_out};
}

}  // namespace

Result<std::vector<TcpSocket>> ListTcpSockets(const Machine& machine) {
  std::vector<TcpSocket> sockets;
  for (const std::uint8_t family : std::to_array<std::uint8_t>({AF_INET, AF_INET6})) {
    const inet_diag_req_v2 question{.sdiag_family = family,
                                    .sdiag_protocol = IPPROTO_TCP,
                                    .idiag_ext = 1U << (INET_DIAG_INFO - 1U),
                                    .idiag_states = kEstablished};
    const Result<void> asked =
        machine.netlink({NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, true, BytesOf(question)},
                        [&](std::string_view message) { sockets.push_back(SocketIn(message)); });
    if (family == AF_INET) TRY(asked);
  }
  return sockets;
}

std::vector<std::uint32_t> SocketsOf(const HostFs& fs, int pid) {
  std::vector<std::uint32_t> inodes;
  const std::string folder = fmt::format("proc/{}/fd/", pid);
  for (const std::string& name : fs.Names(folder)) {
    const std::string target = fs.LinkTarget(folder + name);
    if (const std::optional<std::int64_t> inode = ParseInt64(Before(After(target, "socket:["), "]")))
      inodes.push_back(static_cast<std::uint32_t>(*inode));
  }
  return inodes;
}

std::optional<int> CallerOf(const Machine& machine, std::uint16_t from_port, std::uint16_t to_port) {
  const std::vector<TcpSocket> sockets = ListTcpSockets(machine).value_or(std::vector<TcpSocket>());
  const auto socket = std::ranges::find_if(
      sockets, [&](const TcpSocket& one) { return one.local_port == from_port && one.peer_port == to_port; });
  if (socket == sockets.end()) return std::nullopt;
  const HostFs fs(machine.config.root);
  std::vector<int> pids;
  for (const std::string& name : fs.Names("proc")) {
    if (const std::optional<int> pid = ParseInt(name)) pids.push_back(*pid);
  }
  // A caller is mostly young.
  std::ranges::sort(pids, std::greater());
  const auto holder = std::ranges::find_if(
      pids, [&](int pid) { return std::ranges::count(SocketsOf(fs, pid), socket->inode) > 0; });
  return holder == pids.end() ? std::nullopt : std::optional(*holder);
}

}  // namespace walkdown::inline collect
