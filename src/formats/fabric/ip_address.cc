#include "formats/fabric/ip_address.h"

#include <arpa/inet.h>
#include <fmt/compile.h>

#include <array>

namespace walkdown::inline formats {

std::optional<std::string> CanonicalAddress(std::string_view text) {
  std::array<char, 16> bytes{};
  const bool version6 = text.contains(':');
  if (inet_pton(version6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1)
    return std::nullopt;
  return AddressFromBytes({bytes.data(), version6 ? 16U : 4U});
}

std::string AddressFromBytes(std::string_view bytes) {
  constexpr std::string_view kMappedPrefix("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  if (bytes.size() == 16 && bytes.starts_with(kMappedPrefix)) bytes.remove_prefix(kMappedPrefix.size());
  if (bytes.size() == 4) {
    const auto octet = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
    return fmt::format(FMT_COMPILE("{}.{}.{}.{}"), octet(0), octet(1), octet(2), octet(3));
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() == 16) inet_ntop(AF_INET6, bytes.begin(), text.data(), text.size());
  return text.data();
}

}  // namespace walkdown::inline formats
