#include "base/byte_stream.h"

#include <algorithm>
#include <cstring>

namespace walkdown::inline base {

ByteStream ByteStream::Of(std::string_view bytes) {
  return ByteStream([bytes](std::span<char> buffer) mutable -> Result<std::size_t> {
    const std::size_t size = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(size);
    return size;
  });
}

bool ByteStream::Fill() {
  // A fleet has 100,000 small files, so the buffer starts small and grows while reads fill it.
  constexpr std::size_t kSmallestBlockBytes = std::size_t{4} << 10U;
  constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
  if (exhausted_) return false;
  const bool nearly_full = buffer_.size() - end_ < kSmallestBlockBytes;
  if (begin_ != 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }
  const std::size_t wanted = end_ + std::clamp(2 * buffer_.size(), 2 * kSmallestBlockBytes, kBlockBytes);
  if (nearly_full && buffer_.size() < wanted) buffer_.resize(wanted);
  const Result<std::size_t> size = reader_(std::span(buffer_).subspan(end_));
  if (!size) failure_ = size.error();
  end_ += size.value_or(0);
  exhausted_ = size.value_or(0) == 0;
  return !exhausted_;
}

std::string_view ByteStream::Peek(std::size_t size) {
  while (end_ - begin_ < size) {
    if (!Fill()) break;
  }
  return Buffered().substr(0, size);
}

std::string_view ByteStream::Take(std::size_t size) {
  const std::string_view bytes = Peek(size);
  begin_ += bytes.size();
  return bytes;
}

std::optional<std::string_view> ByteStream::TakeLine(char terminator) {
  std::size_t searched = 0;
  do {
    if (const std::size_t newline = Buffered().find(terminator, searched);
        newline != std::string_view::npos) {
      return Take(newline + 1).substr(0, newline);
    }
    searched = end_ - begin_;
    if (searched > kHeldLineBytes) return std::nullopt;
  } while (Fill());
  if (searched == 0) return std::nullopt;
  return Take(searched);
}

}  // namespace walkdown::inline base
