#include "collect/netlink.h"

#include <libmnl/libmnl.h>

#include <cerrno>

#include "base/descriptor.h"

namespace walkdown::inline collect {
namespace {

// The kernel fills a dump up to this.
constexpr std::size_t kBufferBytes = 32768;

using Socket = std::shared_ptr<mnl_socket>;

Result<Socket> Open(int protocol, unsigned groups, int flags) {
  mnl_socket* const opened = mnl_socket_open2(protocol, SOCK_CLOEXEC | flags);
  if (opened == nullptr) return KernelFailure(errno, "netlink");
  Socket socket(opened, mnl_socket_close);
  if (mnl_socket_bind(opened, groups, MNL_SOCKET_AUTOPID) != 0) return KernelFailure(errno, "netlink");
  return socket;
}

int Visit(const nlmsghdr* message, void* visitor) {
  (*static_cast<NetlinkVisitor*>(visitor))(
      {static_cast<const char*>(mnl_nlmsg_get_payload(message)), mnl_nlmsg_get_payload_len(message)});
  return MNL_CB_OK;
}

// One of libmnl's MNL_CB_ codes.
int Receive(const Socket& socket, std::string& buffer, NetlinkVisitor visit) {
  const ssize_t size = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size());
  return size < 0 ? MNL_CB_ERROR
                  : mnl_cb_run(buffer.data(), static_cast<std::size_t>(size), 0, 0, Visit, &visit);
}

Result<void> Exchange(const Socket& socket, const NetlinkRequest& request, const NetlinkVisitor& visit) {
  const std::string message =
      BytesOf(nlmsghdr{.nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + request.payload.size()),
                       .nlmsg_type = request.type,
                       .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST |
                                                                 (request.dump ? NLM_F_DUMP : NLM_F_ACK))}) +
      request.payload;
  if (mnl_socket_sendto(socket.get(), message.data(), message.size()) < 0)
    return KernelFailure(errno, "netlink");
  std::string buffer(kBufferBytes, '\0');
  int code = MNL_CB_OK;
  while (code == MNL_CB_OK) code = Receive(socket, buffer, visit);
  // A dump during which the table changed is as good as any snapshot of it.
  if (code == MNL_CB_ERROR && errno != EINTR) return KernelFailure(errno, "netlink");
  return {};
}

}  // namespace

Result<void> AskNetlink(const NetlinkRequest& request, const NetlinkVisitor& visit) {
  TRY_ASSIGN(const Socket socket, Open(request.protocol, 0, 0));
  return Exchange(socket, request, visit);
}

std::string EncodeAttribute(std::uint16_t type, std::string_view value) {
  std::string bytes =
      BytesOf(nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), type}).append(value);
  bytes.resize(MNL_ALIGN(bytes.size()));
  return bytes;
}

std::vector<NetlinkAttribute> AttributesIn(std::string_view payload, std::size_t header) {
  std::vector<NetlinkAttribute> attributes;
  payload.remove_prefix(std::min(MNL_ALIGN(header), payload.size()));
  const auto keep = [](const nlattr* attribute, void* into) {
    static_cast<std::vector<NetlinkAttribute>*>(into)->push_back(
        {mnl_attr_get_type(attribute),
         {static_cast<const char*>(mnl_attr_get_payload(attribute)), mnl_attr_get_payload_len(attribute)}});
    return MNL_CB_OK;
  };
  mnl_attr_parse_payload(payload.begin(), payload.size(), keep, &attributes);
  return attributes;
}

std::string_view AttributeIn(std::string_view payload, std::size_t header, std::uint16_t type) {
  for (const NetlinkAttribute& attribute : AttributesIn(payload, header)) {
    if (attribute.type == type) return attribute.value;
  }
  return {};
}

Result<void> NetlinkListener::Join(unsigned group) {
  TRY_ASSIGN(Socket socket, socket_ ? socket_ : Open(NETLINK_ROUTE, group, SOCK_NONBLOCK));
  socket_ = std::move(socket);
  return {};
}

Result<void> NetlinkListener::Subscribe(const NetlinkRequest& request) {
  if (socket_) return {};
  const Result<Socket> socket = Open(request.protocol, 0, SOCK_NONBLOCK);
  Result<void> taken = IfOk(socket, [&] { return Exchange(*socket, request, [](std::string_view) {}); });
  if (taken) socket_ = *socket;
  return taken;
}

bool NetlinkListener::Drain(const NetlinkVisitor& visit) {
  constexpr int kMostAtOnce = 10'000;
  std::string buffer(kBufferBytes, '\0');
  bool whole = true;
  for (int i = 0; i < kMostAtOnce; ++i) {
    if (Receive(socket_, buffer, visit) != MNL_CB_ERROR) continue;
    if (errno != ENOBUFS) break;
    whole = false;
  }
  return whole;
}

}  // namespace walkdown::inline collect
