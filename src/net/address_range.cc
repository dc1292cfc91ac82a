#include "net/address_range.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline net {

bool AddressRange::Contains(std::string_view address_bytes) const {
  const std::size_t whole = bits / 8;
  if (address_bytes.size() != bytes.size() || !address_bytes.starts_with(bytes.substr(0, whole)))
    return false;
  if (bits % 8 == 0) return true;
  const auto leading = [&](std::string_view of) {
    return static_cast<std::uint8_t>(of[whole]) >> (8 - bits % 8);
  };
  return leading(address_bytes) == leading(bytes);
}

Result<AddressRange> ParseAddressRange(std::string_view text) {
  const std::string address(Before(text, "/"));
  const bool six = address.contains(':');
  const int most = six ? 128 : 32;
  const int bits = text.contains('/') ? ParseInt(After(text, "/")).value_or(-1) : most;
  AddressRange range{std::string(six ? 16 : 4, '\0'), static_cast<std::size_t>(bits)};
  if (bits >= 0 && bits <= most &&
      inet_pton(six ? AF_INET6 : AF_INET, address.c_str(), range.bytes.data()) == 1)
    return range;
  return Failure(
      ErrorKind::kUsage,
      fmt::format(R"(expected an address or a range such as 10.0.0.0/24, found "{}")", Excerpt(text)));
}

}  // namespace walkdown::inline net
