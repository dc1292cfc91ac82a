#include "formats/utf16.h"

#include <bit>
#include <cstring>
#include <locale>
#include <string>

namespace walkdown::inline formats {

std::optional<std::endian> Utf16Order(std::string_view head) {
  constexpr std::size_t kBytesToJudge = 32;
  if (head.starts_with("\xff\xfe")) return std::endian::little;
  if (head.starts_with("\xfe\xff")) return std::endian::big;
  if (head.size() < kBytesToJudge) return std::nullopt;
  const std::size_t zero_at = head[0] == '\0' ? 0 : 1;
  for (std::size_t i = 0; i < kBytesToJudge; ++i) {
    if (i % 2 == zero_at ? head[i] != '\0' : head[i] < '\t') return std::nullopt;
  }
  return zero_at == 0 ? std::endian::big : std::endian::little;
}

ByteStream DecodeUtf16(ByteStream& stream, std::endian order) {
  // Unlike iconv, it loads no module of the host's.
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  return ByteStream([&stream, order](std::span<char> buffer) -> Result<std::size_t> {
    // Two bytes become three at most, so half the buffer always fits.
    const std::string_view block = stream.Peek(buffer.size() / 2).substr(0, buffer.size() / 2);
    if (block.empty()) return 0;
    std::u16string units(block.size() / 2, 0);
    std::memcpy(units.data(), block.data(), 2 * units.size());
    for (char16_t& unit : units) unit = order == std::endian::native ? unit : std::byteswap(unit);
    std::mbstate_t state{};
    auto* const out = reinterpret_cast<char8_t*>(buffer.data());
    const char16_t* read = nullptr;
    char8_t* written = nullptr;
    const Converter::result result =
        std::use_facet<Converter>(std::locale::classic())
            .out(state, units.data(), units.data() + units.size(), read, out, out + buffer.size(), written);
    stream.Take(2 * static_cast<std::size_t>(read - units.data()));
    if (written != out) return static_cast<std::size_t>(written - out);
    if (result != Converter::error)
      return Failure(ErrorKind::kTruncated, "the UTF-16 text ends inside a character");
    stream.Take(2);
    return std::string_view("\xef\xbf\xbd").copy(buffer.data(), buffer.size());
  });
}

}  // namespace walkdown::inline formats
