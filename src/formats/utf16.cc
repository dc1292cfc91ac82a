#include "formats/utf16.h"

#include <iconv.h>

#include <cerrno>
#include <memory>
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
  const std::shared_ptr<void> converter(
      iconv_open("UTF-8", order == std::endian::little ? "UTF-16LE" : "UTF-16BE"), iconv_close);
  return ByteStream([&stream, converter](std::span<char> buffer) -> Result<std::size_t> {
    // Two bytes become three at most, so half the buffer always fits.
    std::string block(stream.Peek(buffer.size() / 2));
    char* in = block.data();
    char* out = buffer.data();
    std::size_t in_left = block.size();
    std::size_t out_left = buffer.size();
    iconv(converter.get(), &in, &in_left, &out, &out_left);
    const bool broken = errno == EILSEQ;
    stream.Take(block.size() - in_left);
    if (out_left < buffer.size() || block.empty()) return buffer.size() - out_left;
    if (!broken) return Failure(ErrorKind::kTruncated, "the UTF-16 text ends inside a character");
    stream.Take(2);
    return std::string_view("\xef\xbf\xbd").copy(buffer.data(), buffer.size());
  });
}

}  // namespace walkdown::inline formats
