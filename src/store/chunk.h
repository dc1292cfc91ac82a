#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/sample_batch.h"

// The samples of one series, without loss. Exporters print short decimals at even intervals, so a sample is
// mostly one or two bytes: the change in the value's digits, and only when the interval changed, by how much.
namespace walkdown::inline store {

struct ChunkState {
  std::int64_t milliseconds = 0;
  std::int64_t interval = 0;
  std::int64_t digits = 0;  // The value times ten to the power of `decimals`.
  double value = 0;
  std::uint8_t decimals = 0;
};

class ChunkWriter {
 public:
  void Append(Sample sample);

  const std::string& bytes() const { return bytes_; }
  Sample last() const { return {state_.milliseconds, state_.value}; }
  // From its first sample to its last. Empty unless it has some, and each is later than the one before.
  std::optional<Interval> OrderedSpan() const;

 private:
  std::string bytes_;
  ChunkState state_;
  bool ordered_ = true;
};

// False when the bytes end inside a sample.
bool ReadChunk(std::string_view bytes, std::vector<Sample>& into);

// Sorts by time. Of the samples with one time, the first stays.
void Settle(std::vector<Sample>& samples);

void PutVarint(std::uint64_t value, std::string& out);
void PutSigned(std::int64_t value, std::string& out);
void PutDouble(double value, std::string& out);
void PutBytes(std::string_view bytes, std::string& out);

// Reads what those wrote. Past the end it gives zeros and remembers, so callers check once.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  bool more() const { return ok_ && !bytes_.empty(); }
  std::uint64_t Varint();
  std::int64_t Signed();
  double Double();
  std::string_view Bytes() { return Take(Varint()); }
  std::string_view Take(std::size_t size);

 private:
  std::string_view bytes_;
  bool ok_ = true;
};

}  // namespace walkdown::inline store
