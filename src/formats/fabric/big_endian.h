#pragma once

#include <cstdint>
#include <string_view>

namespace walkdown {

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
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }
  std::uint8_t U8() { return static_cast<std::uint8_t>(Unsigned(1)); }
  std::uint16_t U16() { return static_cast<std::uint16_t>(Unsigned(2)); }
  std::uint32_t U32() { return static_cast<std::uint32_t>(Unsigned(4)); }
  std::uint64_t U64() { return Unsigned(8); }
  void SkipWords(std::size_t count) { Bytes(4 * count); }

  // XDR: a length, the bytes, and padding to four.
  std::string_view Opaque() {
    const std::string_view taken = Bytes(U32());
    bytes_.remove_prefix(std::min(bytes_.size(), (4 - taken.size() % 4) % 4));
    return taken;
  }

 private:
  std::uint64_t Unsigned(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : Bytes(size)) value = (value << 8U) | static_cast<unsigned char>(byte);
    return value;
  }

  std::string_view bytes_;
  bool ok_ = true;
};

}  // namespace walkdown
