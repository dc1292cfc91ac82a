#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "wire/sample_batch.h"

// The frames of the hot window's log. A series goes by a number, and only one frame of a file has its key.
namespace walkdown::inline store {

// Small, and given to another series once Seal has let go of its own.
enum class SeriesId : std::uint32_t {};

struct SampleRow {
  SeriesId series{};
  Sample sample;
};

// It keeps its memory from one frame to the next.
class SampleFrameWriter {
 public:
  void AddKey(SeriesId series, std::string_view device, std::string_view key);
  // Makes the frame of the keys that were added since the last one, and of the rows.
  void Finish(std::span<const SampleRow> rows);

  std::string_view frame() const { return frame_; }
  // Its start, which is a frame too. Empty when it has no keys.
  std::string_view keys() const { return frame().substr(0, key_bytes_); }

 private:
  std::string entries_;
  std::string frame_;
  std::size_t key_bytes_ = 0;
};

struct SampleFrameVisitor {
  std::function<void(std::uint64_t series, std::string_view device, std::string_view key)> key;
  std::function<void(std::uint64_t series, Sample sample)> sample;
};

void ReadSampleFrame(std::string_view frame, int log_version, const SampleFrameVisitor& visit);

}  // namespace walkdown::inline store
