#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "net/address.h"

namespace walkdown::inline net {

class UdpSocket {
 public:
  // `sender` is 4 or 16 bytes.
  using Visit = std::function<void(std::string_view sender, std::uint16_t port, std::string_view datagram)>;

  static Result<std::unique_ptr<UdpSocket>> Bind(const ListenAddress& address);

  UdpSocket(int descriptor, ListenAddress address) : descriptor_(descriptor), address_(std::move(address)) {}
  UdpSocket(const UdpSocket&) = delete;
  UdpSocket& operator=(const UdpSocket&) = delete;
  ~UdpSocket();

  // Visits a few of the datagrams that are waiting, or that come in time. Returns how many.
  std::size_t Receive(Duration patience, const Visit& visit);
  // How long the next Receive can wait. Letting datagrams gather costs far less than waking for each.
  Duration Rest() const;
  void Send(const ListenAddress& to, std::string_view datagram) const;

  const ListenAddress& address() const { return address_; }
  // What the kernel has thrown away because it was not read in time. Any thread may ask.
  std::uint64_t dropped() const;

 private:
  int descriptor_;
  ListenAddress address_;
  std::vector<char> space_;
  Duration rest_{};
  bool behind_ = false;  // The last Receive took as many as it could.
};

}  // namespace walkdown::inline net
