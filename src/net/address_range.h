#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace walkdown::inline net {

struct AddressRange {
  std::string bytes;  // 4 or 16.
  std::size_t bits = 0;

  bool Contains(std::string_view address_bytes) const;
};

// "10.0.0.7", "10.0.0.0/24" or "fd00::/8".
Result<AddressRange> ParseAddressRange(std::string_view text);

}  // namespace walkdown::inline net
