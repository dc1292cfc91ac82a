#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace walkdown::inline formats {

// Reads fields in network order. Past the end it gives zeros and remembers, so callers check once.
class BigEndian {
 public:
  explicit BigEndian(std::string_view bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return bytes_; }

  std::string_view Bytes(std::size_t size) {
    if (size > bytes_.size()) {
      ok_ = false;
      bytes_ = {};
      return {};
    }
    const std::string_view taken(bytes_.begin(), size);
    bytes_.remove_prefix(size);
    return taken;
  }
  std::uint8_t U8() { return Unsigned<std::uint8_t>(); }
  std::uint16_t U16() { return Unsigned<std::uint16_t>(); }
  std::uint32_t U32() { return Unsigned<std::uint32_t>(); }
  std::uint64_t U64() { return Unsigned<std::uint64_t>(); }
  void SkipWords(std::size_t count) { Bytes(4 * count); }

  // XDR: a length, the bytes, and padding to four.
  std::string_view Opaque() {
    const std::string_view taken = Bytes(U32());
    bytes_.remove_prefix(std::min(bytes_.size(), (4 - taken.size() % 4) % 4));
    return taken;
  }

 private:
  template <typename T>
  [[gnu::always_inline]] T Unsigned() {
    T value = 0;
    if (const std::string_view bytes = Bytes(sizeof value); !bytes.empty())
      std::memcpy(&value, bytes.begin(), sizeof value);
    return std::endian::native == std::endian::big ? value : std::byteswap(value);
  }

  std::string_view bytes_;
  bool ok_ = true;
};

}  // namespace walkdown::inline formats
