#include "wire/compression.h"

#include <fmt/format.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <protozero/varint.hpp>

#include "base/text.h"

#define ZLIB_CONST
#include <zlib.h>

namespace walkdown::inline wire {
namespace {

constexpr std::size_t kStepBytes = std::size_t{1} << 16U;

std::unexpected<Error> TooLarge(std::size_t limit) {
  return Failure(ErrorKind::kTooLarge, fmt::format("the body unpacks to more than {} bytes", limit));
}

std::unexpected<Error> NotIn(std::string_view encoding) {
  return Failure(ErrorKind::kMalformed, fmt::format("the body is not valid {}, or is cut short", encoding));
}

Result<std::string> FromSnappy(std::string_view bytes, std::size_t limit) {
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(bytes.begin(), bytes.size(), &size)) return NotIn("snappy");
  if (size > limit) return TooLarge(limit);
  std::string plain;
  bool valid = false;
  plain.resize_and_overwrite(size, [&](char* into, std::size_t) {
    valid = snappy::RawUncompress(bytes.begin(), bytes.size(), into);
    return valid ? size : 0;
  });
  if (!valid) return NotIn("snappy");
  return plain;
}

Result<std::string> FromGzip(std::string_view bytes, std::size_t limit) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) return NotIn("gzip");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  std::string plain;
  while (plain.size() <= limit) {
    const std::size_t filled = plain.size();
    plain.resize(filled + kStepBytes);
    stream.next_out = reinterpret_cast<Bytef*>(&plain[filled]);
    stream.avail_out = kStepBytes;
    const int status = inflate(&stream, Z_NO_FLUSH);
    plain.erase(filled + kStepBytes - stream.avail_out);
    if (status == Z_STREAM_END && stream.avail_in == 0 && plain.size() <= limit) return plain;
    // A body may be several members, one after another.
    if ((status == Z_STREAM_END ? inflateReset(&stream) : status) != Z_OK) return NotIn("gzip");
  }
  return TooLarge(limit);
}

Result<std::string> FromZstd(std::string_view bytes, std::size_t limit) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                     ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  // The two codes for an unknown size are larger than any limit.
  const std::size_t declared = ZSTD_getFrameContentSize(bytes.begin(), bytes.size());
  const std::size_t step = declared <= limit ? declared + 1 : kStepBytes;
  ZSTD_inBuffer in{bytes.begin(), bytes.size(), 0};
  std::string plain;
  while (plain.size() <= limit) {
    const std::size_t filled = plain.size();
    plain.resize(filled + step);
    ZSTD_outBuffer out{plain.data(), plain.size(), filled};
    const std::size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    plain.resize(out.pos);
    if (left == 0 && in.pos == in.size && plain.size() <= limit) return plain;
    if (ZSTD_isError(left) != 0 || (left != 0 && in.pos == in.size && out.pos < out.size))
      return NotIn("zstd");
  }
  return TooLarge(limit);
}

}  // namespace

Result<std::string> Decompress(std::string_view encoding, std::string_view bytes, std::size_t limit) {
  if (encoding == "snappy") return FromSnappy(bytes, limit);
  if (encoding == "gzip") return FromGzip(bytes, limit);
  if (encoding == "zstd") return FromZstd(bytes, limit);
  if (!encoding.empty() && encoding != "identity")
    return Failure(
        ErrorKind::kMalformed,
        fmt::format(R"(expected a Content-Encoding of snappy, gzip or zstd, found "{}")", Excerpt(encoding)));
  if (bytes.size() > limit) return TooLarge(limit);
  return std::string(bytes);
}

std::string Snappy(std::string_view bytes) {
  std::string packed;
  snappy::Compress(bytes.begin(), bytes.size(), &packed);
  return packed;
}

std::size_t SnappySize(std::string_view packed) {
  std::size_t size = 0;
  return snappy::GetUncompressedLength(packed.begin(), packed.size(), &size) ? size : 0;
}

// A block is its unpacked size as a varint, and then literals and copies, which reach back by a distance.
std::string JoinSnappy(std::span<const std::string_view> blocks) {
  std::size_t size = 0;
  for (const std::string_view block : blocks) size += SnappySize(block);
  std::string joined;
  protozero::write_varint(std::back_inserter(joined), size);
  for (const std::string_view block : blocks) {
    const auto* const last_of_size =
        std::ranges::find_if(block, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
    if (last_of_size != block.end()) joined.append(last_of_size + 1, block.end());
  }
  return joined;
}

std::string Gzip(std::string_view bytes) {
  constexpr int kGzipWindow = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string packed;
  std::array<unsigned char, 16384> piece{};
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = deflate(&stream, Z_FINISH);
    packed.append(piece.begin(), piece.end() - stream.avail_out);
  }
  deflateEnd(&stream);
  return packed;
}

std::string Zstd(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                     ZSTD_freeCCtx);
  // Without it, a bit that flips on a disk may unpack to other samples.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.begin(), bytes.size()));
  return packed;
}

}  // namespace walkdown::inline wire
