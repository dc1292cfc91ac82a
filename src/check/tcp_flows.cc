#include "check/tcp_flows.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <utility>

#include "base/host_fs.h"
#include "base/text.h"
#include "collect/collector.h"
#include "formats/fabric/ip_address.h"

namespace walkdown::inline check {
namespace {

// A round trip in a cluster takes well under a millisecond, so a flow is at full speed at once.
constexpr Duration kFlowLength = 100ms;
constexpr timeval kStall{.tv_sec = 5};
constexpr std::size_t kFlowBlock = std::size_t{64} << 10U;
// A flow is all zeros, but for this last byte, which the far end answers.
constexpr std::string_view kEndOfFlow = "!";

sockaddr_in SocketAddressOf(const TcpEnd& end) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(end.port)};
  ::inet_pton(AF_INET, end.ip.c_str(), &address.sin_addr);
  return address;
}

template <typename T>
void SetOption(const Descriptor& socket, int level, int name, T value) {
  ::setsockopt(*socket, level, name, &value, sizeof value);
}

Result<Descriptor> BoundSocket(const TcpEnd& end, int flags = 0) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (*socket < 0) return KernelFailure(errno, "socket");
  SetOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(socket, SOL_SOCKET, SO_SNDTIMEO, kStall);
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  const sockaddr_in address = SocketAddressOf(end);
  if (::bind(*socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return KernelFailure(errno, end.ip + ":" + std::to_string(end.port));
  return socket;
}

int StartConnecting(const Descriptor& socket, const TcpEnd& to) {
  const sockaddr_in address = SocketAddressOf(to);
  return ::connect(*socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

bool IsReadable(const Descriptor& socket, Duration patience) {
  pollfd waiting{*socket, POLLIN};
  return ::poll(&waiting, 1, static_cast<int>(std::max<Duration>(patience, 0s) / 1ms)) > 0;
}

// A "time exceeded" holds the start of the packet that it is about, after its own two headers.
std::string RouterThatDropped(const Descriptor& icmp, std::uint16_t source_port) {
  const Duration until = SteadyTime() + 30ms;
  for (std::array<char, 256> packet{}; IsReadable(icmp, until - SteadyTime());) {
    const ssize_t size = ::recv(*icmp, packet.data(), packet.size(), 0);
    const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(packet.at(at))}; };
    const std::size_t message = 4 * (byte(0) & 15U);
    const std::size_t segment = message + sizeof(icmphdr) + 4 * (byte(message + sizeof(icmphdr)) & 15U);
    if (std::cmp_greater_equal(size, segment + 2) && byte(message) == ICMP_TIME_EXCEEDED &&
        256 * byte(segment) + byte(segment + 1) == source_port)
      return AddressFromBytes({packet.data() + offsetof(iphdr, saddr), 4});
  }
  return {};
}

}  // namespace

Result<TestAddress> AddressForTests(const std::string& interface) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return KernelFailure(errno, "getifaddrs");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  HostFs fs("/");
  std::optional<TestAddress> best;
  std::pair<bool, double> best_rank;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    const std::string name = one->ifa_name;
    if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET ||
        (one->ifa_flags & IFF_RUNNING) == 0)
      continue;
    if (interface.empty() ? (one->ifa_flags & IFF_LOOPBACK) != 0 : name != interface) continue;
    // A container's bridge claims a high speed, and leads to no other host.
    const std::string folder = "sys/class/net/" + name;
    const std::pair rank(fs.Exists(folder + "/device") || fs.Exists(folder + "/bonding"),
                         ParseDouble(fs.Text(folder + "/speed")).value_or(0));
    if (best && rank <= best_rank) continue;
    const in_addr ip = reinterpret_cast<const sockaddr_in*>(one->ifa_addr)->sin_addr;
    best = {name, AddressFromBytes({reinterpret_cast<const char*>(&ip), sizeof ip}), rank.second / 1000};
    best_rank = rank;
  }
  if (best) return *best;
  return Failure(ErrorKind::kNotFound, interface.empty() ? "no interface is up with an IPv4 address"
                                                         : interface + " is not up with an IPv4 address");
}

std::uint16_t FreeTcpPort() {
  const Result<Descriptor> socket = BoundSocket({"0.0.0.0"});
  return socket ? PortOfSocket(*socket) : 0;
}

Result<Descriptor> ListenOnTcp(const TcpEnd& end) {
  TRY_ASSIGN(Descriptor socket, BoundSocket(end, SOCK_NONBLOCK));
  if (::listen(*socket, SOMAXCONN) != 0) return KernelFailure(errno, "listen");
  return socket;
}

std::uint16_t PortOfSocket(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getsockname(*socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

Descriptor AcceptWithin(const Descriptor& listener, Duration patience) {
  return Descriptor(IsReadable(listener, patience) ? ::accept4(*listener, nullptr, nullptr, SOCK_CLOEXEC)
                                                   : -1);
}

Result<Descriptor> ConnectOverTcp(const TcpEnd& from, const TcpEnd& to) {
  TRY_ASSIGN(Descriptor socket, BoundSocket(from));
  // What waits in this buffer would make a slow flow last for seconds.
  SetOption(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(kFlowBlock));
  if (StartConnecting(socket, to) == 0) return socket;
  return Failure(errno == ECONNREFUSED ? ErrorKind::kNotFound : ErrorKind::kUnavailable,
                 "no connection could be made to " + to.ip);
}

bool SendBytes(const Descriptor& socket, std::string_view bytes) {
  return ::send(*socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string ReceiveBytes(const Descriptor& socket, std::size_t count) {
  SetOption(socket, SOL_SOCKET, SO_RCVTIMEO, kStall);
  std::string bytes(count, '\0');
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::recv(*socket, bytes.data(), count, MSG_WAITALL), 0)));
  return bytes;
}

std::vector<std::string> TraceTcp(const TcpEnd& from, const TcpEnd& to) {
  // A fabric of three tiers has five routers on its longest path, of which the first and the last are leaves.
  constexpr int kLastHop = 4;
  std::vector<std::string> routers;
  const Descriptor icmp(::socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMP));
  for (int hops = 2; icmp && hops <= kLastHop; ++hops) {
    const Result<Descriptor> probe = BoundSocket(from, SOCK_NONBLOCK);
    if (!probe) break;
    SetOption(*probe, IPPROTO_IP, IP_TTL, hops);
    // One that arrives is reset, which leaves its ports free for the flow.
    SetOption(*probe, SOL_SOCKET, SO_LINGER, linger{1, 0});
    StartConnecting(*probe, to);
    std::string router = RouterThatDropped(icmp, from.port);
    if (router.empty()) break;
    routers.push_back(std::move(router));
  }
  return routers;
}

double TimeFlow(const Descriptor& socket) {
  static const std::string kZeros(kFlowBlock, '\0');
  const Duration began = SteadyTime();
  std::size_t sent = 0;
  for (; sent == 0 || SteadyTime() - began < kFlowLength; sent += kFlowBlock) {
    if (!SendBytes(socket, kZeros)) return 0;
  }
  return SendBytes(socket, kEndOfFlow) && ReceiveBytes(socket, 1) == kEndOfFlow
             ? static_cast<double>(sent) / Seconds(SteadyTime() - began)
             : 0;
}

void SinkFlows(const Descriptor& socket) {
  // It waits while the sender's other flows run.
  SetOption(socket, SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 120});
  for (std::string block(4 * kFlowBlock, '\0');;) {
    const ssize_t size = ::recv(*socket, block.data(), block.size(), 0);
    if (size <= 0) return;
    if (block[static_cast<std::size_t>(size) - 1] != '\0') SendBytes(socket, kEndOfFlow);
  }
}

}  // namespace walkdown::inline check
