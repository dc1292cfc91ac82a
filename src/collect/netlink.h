#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
#include "base/result.h"

struct mnl_socket;

namespace walkdown::inline collect {

template <typename Struct>
std::string BytesOf(const Struct& value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

// Kernels differ in how long a struct is, so what is missing reads as zero.
template <typename Struct>
Struct StructIn(std::string_view bytes) {
  Struct value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

struct NetlinkAttribute {
  std::uint16_t type = 0;
  std::string_view value;
};

struct NetlinkRequest {
  int protocol = 0;
  std::uint16_t type = 0;
  bool dump = false;
  std::string payload;  // The family's header, and then attributes.
};

// Gets the payload of each message.
using NetlinkVisitor = std::function<void(std::string_view)>;

Result<void> AskNetlink(const NetlinkRequest& request, const NetlinkVisitor& visit);

std::string EncodeAttribute(std::uint16_t type, std::string_view value);

// Those that follow a header of that size.
std::vector<NetlinkAttribute> AttributesIn(std::string_view payload, std::size_t header = 0);

// Empty when there is none of that type.
std::string_view AttributeIn(std::string_view payload, std::size_t header, std::uint16_t type);

// Without its terminator.
inline std::string TextIn(std::string_view value) { return std::string(value.substr(0, value.find('\0'))); }

// Hears what the kernel announces, without blocking. Once it listens, a further call does nothing.
class NetlinkListener {
 public:
  // One of the routing groups.
  Result<void> Join(unsigned group);
  Result<void> Subscribe(const NetlinkRequest& request);
  // False when the kernel had to drop some.
  bool Drain(const NetlinkVisitor& visit);

 private:
  std::shared_ptr<mnl_socket> socket_;
};

}  // namespace walkdown::inline collect
