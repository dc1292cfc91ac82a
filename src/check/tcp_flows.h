// Test traffic over TCP.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/time.h"

namespace walkdown::inline check {

struct TestAddress {
  std::string interface;
  std::string ip;       // Version 4.
  double gigabits = 0;  // Not above zero when unknown.
};

// Of that interface or, with none named, of the fastest that is up.
Result<TestAddress> AddressForTests(const std::string& interface);
std::uint16_t FreeTcpPort();

struct TcpEnd {
  std::string ip;
  std::uint16_t port = 0;
};

Result<Descriptor> ListenOnTcp(const TcpEnd& end);
std::uint16_t PortOfSocket(const Descriptor& socket);
// Empty when nobody came in time.
Descriptor AcceptWithin(const Descriptor& listener, Duration patience);
// kNotFound means that nothing listens there.
Result<Descriptor> ConnectOverTcp(const TcpEnd& from, const TcpEnd& to);
bool SendBytes(const Descriptor& socket, std::string_view bytes);
// Fewer when the connection ends or stalls.
std::string ReceiveBytes(const Descriptor& socket, std::size_t count);

// The routers from the second on that a connection between these ends would pass. It needs CAP_NET_RAW.
std::vector<std::string> TraceTcp(const TcpEnd& from, const TcpEnd& to);

// Sends for a moment, and returns the bytes a second until the last had arrived. Zero when they never did.
double TimeFlow(const Descriptor& socket);
// The far end of any number of those.
void SinkFlows(const Descriptor& socket);

}  // namespace walkdown::inline check
