#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>

namespace walkdown::inline runs {

struct LogCaps {
  std::size_t head_bytes = std::size_t{16} << 20U;
  std::size_t error_bytes = std::size_t{4} << 20U;
  std::size_t tail_bytes = std::size_t{1} << 20U;
};

// Writes a log of bounded size: its start, the error lines of its middle, and its end.
class CappedLog {
 public:
  explicit CappedLog(std::function<void(std::string_view)> write, LogCaps caps = {})
      : write_(std::move(write)), caps_(caps) {}

  void Add(std::string_view lines);
  void Finish();

 private:
  void ShortenTail();
  bool Keeps(std::string_view line);

  std::function<void(std::string_view)> write_;
  LogCaps caps_;
  std::size_t head_bytes_ = 0;
  std::size_t error_bytes_ = 0;
  bool head_ends_line_ = true;
  bool in_gap_ = false;
  std::uint64_t lines_left_out_ = 0;
  std::uint64_t errors_left_out_ = 0;
  std::unordered_set<std::size_t> error_shapes_;
  std::string tail_;
};

}  // namespace walkdown::inline runs
