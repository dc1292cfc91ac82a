#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace walkdown::inline base {

// Buffers a source of bytes that can be read only once, such as a pipe or an archive member.
// A view that it returns is valid until the next call.
class ByteStream {
 public:
  // Fills some of the buffer and returns how much: 0 at the end.
  using Reader = std::function<Result<std::size_t>(std::span<char>)>;

  // The longest line that is held in memory. A large cluster's list of pods may be one line of JSON.
  static constexpr std::size_t kHeldLineBytes = std::size_t{64} << 20U;
  // A reader gives up on a longer line or message.
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 30U;

  explicit ByteStream(Reader reader) : reader_(std::move(reader)) {}
  // Borrows `bytes`.
  static ByteStream Of(std::string_view bytes);

  // Up to `size` bytes, left in the stream. Fewer only at the end.
  std::string_view Peek(std::size_t size);
  std::string_view Take(std::size_t size);
  // The next line without its terminator. One of more than kHeldLineBytes gives nothing, and is left in the
  // stream.
  std::optional<std::string_view> TakeLine(char terminator = '\n');

  // Why the stream ended early, if it did.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  std::string_view Buffered() const { return std::string_view(buffer_).substr(begin_, end_ - begin_); }
  bool Fill();

  Reader reader_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool exhausted_ = false;
  std::optional<Error> failure_;
};

}  // namespace walkdown::inline base
