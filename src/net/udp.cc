#include "net/udp.h"

#include <arpa/inet.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace walkdown::inline net {
namespace {

constexpr std::size_t kAtOnce = 32;

union Endpoint {
  sockaddr_in6 six;
  sockaddr_in four;
  sockaddr any;
};

Endpoint EndpointOf(const ListenAddress& address) {
  Endpoint endpoint{};
  if (address.ip.contains(':')) {
    endpoint.six = {.sin6_family = AF_INET6, .sin6_port = htons(address.port)};
    inet_pton(AF_INET6, address.ip.c_str(), &endpoint.six.sin6_addr);
  } else {
    endpoint.four = {.sin_family = AF_INET, .sin_port = htons(address.port)};
    inet_pton(AF_INET, address.ip.c_str(), &endpoint.four.sin_addr);
  }
  return endpoint;
}

std::string_view BytesOf(const Endpoint& endpoint) {
  if (endpoint.any.sa_family != AF_INET6) return {reinterpret_cast<const char*>(&endpoint.four.sin_addr), 4};
  // An IPv6 socket takes IPv4 too, from ::ffff:A.B.C.D.
  constexpr std::string_view kMapped("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  const std::string_view six(reinterpret_cast<const char*>(&endpoint.six.sin6_addr), 16);
  return six.starts_with(kMapped) ? six.substr(kMapped.size()) : six;
}

}  // namespace

Result<std::unique_ptr<UdpSocket>> UdpSocket::Bind(const ListenAddress& address) {
  // About half a second of 100,000 samples a second.
  constexpr int kBufferBytes = 8 << 20;
  Endpoint endpoint = EndpointOf(address);
  socklen_t size = sizeof endpoint;
  auto bound =
      std::make_unique<UdpSocket>(::socket(endpoint.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), address);
  const int descriptor = bound->descriptor_;
  if (descriptor < 0 || ::bind(descriptor, &endpoint.any, size) != 0 ||
      ::getsockname(descriptor, &endpoint.any, &size) != 0)
    return Failure(ErrorKind::kUnreadable, "cannot listen: " + std::generic_category().message(errno),
                   ToString(address));
  bound->address_.port = ntohs(endpoint.four.sin_port);
  // Only root may go beyond net.core.rmem_max.
  if (::setsockopt(descriptor, SOL_SOCKET, SO_RCVBUFFORCE, &kBufferBytes, sizeof kBufferBytes) != 0)
    ::setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &kBufferBytes, sizeof kBufferBytes);
  int granted = 0;
  size = sizeof granted;
  ::getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &granted, &size);
  // The kernel counts about 2,300 bytes for a datagram, so this has room for 180,000 of them a second.
  constexpr int kBytesAMicrosecond = 416;
  bound->rest_ = std::min<Duration>(std::chrono::microseconds(granted / kBytesAMicrosecond), 20ms);
  return bound;
}

UdpSocket::~UdpSocket() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::size_t UdpSocket::Receive(Duration patience, const Visit& visit) {
  // Not a power of two, which would put the start of every datagram in one set of the cache.
  constexpr std::size_t kLargest = 65536 + 1536;
  pollfd readable{.fd = descriptor_, .events = POLLIN};
  if (!behind_ && ::poll(&readable, 1, static_cast<int>(patience / 1ms)) <= 0) return 0;
  space_.resize(kAtOnce * kLargest);
  std::array<Endpoint, kAtOnce> senders{};
  std::array<iovec, kAtOnce> pieces{};
  std::array<mmsghdr, kAtOnce> messages{};
  for (std::size_t i = 0; i < kAtOnce; ++i) {
    pieces[i] = {&space_[i * kLargest], kLargest};
    messages[i].msg_hdr = {
        .msg_name = &senders[i], .msg_namelen = sizeof(Endpoint), .msg_iov = &pieces[i], .msg_iovlen = 1};
  }
  const auto count = static_cast<std::size_t>(
      std::max(::recvmmsg(descriptor_, messages.data(), kAtOnce, MSG_DONTWAIT, nullptr), 0));
  for (std::size_t i = 0; i < count; ++i)
    visit(BytesOf(senders[i]), ntohs(senders[i].four.sin_port), {&space_[i * kLargest], messages[i].msg_len});
  behind_ = count == kAtOnce;
  return count;
}

Duration UdpSocket::Rest() const { return behind_ ? 0s : rest_; }

void UdpSocket::Send(const ListenAddress& to, std::string_view datagram) const {
  const Endpoint endpoint = EndpointOf(to);
  ::sendto(descriptor_, datagram.begin(), datagram.size(), 0, &endpoint.any, sizeof endpoint);
}

std::uint64_t UdpSocket::dropped() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counts{};
  socklen_t size = sizeof counts;
  ::getsockopt(descriptor_, SOL_SOCKET, SO_MEMINFO, counts.data(), &size);
  return counts[SK_MEMINFO_DROPS];
}

}  // namespace walkdown::inline net
