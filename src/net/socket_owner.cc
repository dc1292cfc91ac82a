#include "net/socket_owner.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include "base/descriptor.h"

namespace walkdown::inline net {
namespace {

template <typename Body>
struct DiagMessage {
  nlmsghdr header;
  Body body;
};

}  // namespace

std::optional<std::uint32_t> UserOfPeer(const ListenAddress& peer, const ListenAddress& own) {
  if (!peer.IsLoopback() || !own.IsLoopback()) return std::nullopt;
  const std::uint8_t family = peer.ip.contains(':') ? AF_INET6 : AF_INET;
  DiagMessage<inet_diag_req_v2> question{
      {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_family = family,
       .sdiag_protocol = IPPROTO_TCP,
       .idiag_states = ~0U,
       .id = {.idiag_sport = htons(peer.port),
              .idiag_dport = htons(own.port),
              .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  DiagMessage<inet_diag_msg> answer{};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || inet_pton(family, peer.ip.c_str(), &question.body.id.idiag_src) != 1 ||
      inet_pton(family, own.ip.c_str(), &question.body.id.idiag_dst) != 1 ||
      ::send(*kernel, &question, sizeof question, 0) < 0 ||
      ::recv(*kernel, &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer)
    return std::nullopt;
  // A socket that was closed has no inode and reads as root's. With no connection, a listener may answer.
  const bool held = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_inode != 0 &&
                    answer.body.id.idiag_dport == question.body.id.idiag_dport;
  return held ? std::optional(answer.body.idiag_uid) : std::nullopt;
}

}  // namespace walkdown::inline net
