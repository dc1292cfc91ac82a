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

// The caller keeps the bytes.
class ChunkEncoder {
 public:
  // A sample with the same value and interval as the last is held back, since most series never change.
  void Append(Sample sample, std::string& bytes);
  // Makes a copy of the bytes whole.
  void AddHeldBack(std::string& bytes) const;

  bool empty() const { return empty_; }
  // Each sample is later than the one before.
  bool ordered() const { return ordered_; }
  Sample last() const { return {milliseconds_, value_}; }

 private:
  std::int64_t milliseconds_ = 0;
  std::int64_t interval_ = 0;
  std::int64_t digits_ = 0;  // The value times ten to the power of `decimals_`.
  double value_ = 0;
  std::uint32_t repeats_ = 0;
  std::uint8_t decimals_ = 0;
  bool ordered_ = true;
  bool empty_ = true;
};

class ChunkWriter {
 public:
  void Append(Sample sample) { encoder_.Append(sample, bytes_); }
  std::string bytes() const;

 private:
  ChunkEncoder encoder_;
  std::string bytes_;
};

Time FirstTimeIn(std::string_view chunk);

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
