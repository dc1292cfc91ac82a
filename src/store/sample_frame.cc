// Version 2 is a byte string and then rows. The string is empty, or Snappy of a number, a device and a key
// for each new series. A row is a varint with the change of the series' number above two flags; then the
// change of the time, if it has one; and the value, as a varint where it is a whole number, and else in eight
// bytes.
//
// Version 1 is a list of entries. Each starts with a series' number, shifted left. If the low bit is set, its
// device and key follow; else the change of the time and the value's eight bytes.
#include "store/sample_frame.h"

#include <bit>
#include <cstring>
#include <protozero/varint.hpp>

#include <cmath>
#include "store/chunk.h"
#include "store/wrapping.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

constexpr std::uint64_t kRowHasTime = 2;
constexpr std::uint64_t kRowIsWhole = 1;

// Minus zero is not, since its sign would be lost.
bool IsWholeNumber(double value) {
  constexpr double kExactUpTo = 0x1p53;
  return !std::signbit(value) && value < kExactUpTo &&
         static_cast<double>(static_cast<std::int64_t>(value)) == value;
}

void ReadFirstVersion(Unpacker in, const SampleFrameVisitor& visit) {
  for (std::int64_t milliseconds = 0; in.more();) {
    const std::uint64_t head = in.Varint();
    if ((head & 1U) != 0) {
      const std::string_view device = in.Bytes();
      visit.key(head >> 1U, device, in.Bytes());
    } else {
      milliseconds = Plus(milliseconds, in.Signed());
      visit.sample(head >> 1U, {milliseconds, in.Double()});
    }
  }
}

}  // namespace

void SampleFrameWriter::AddKey(SeriesId series, std::string_view device, std::string_view key) {
  PutVarint(static_cast<std::uint64_t>(series), entries_);
  PutBytes(device, entries_);
  PutBytes(key, entries_);
}

void SampleFrameWriter::Finish(std::span<const SampleRow> rows) {
  frame_.clear();
  PutBytes(entries_.empty() ? "" : Snappy(entries_), frame_);
  key_bytes_ = entries_.empty() ? 0 : frame_.size();
  entries_.clear();
  constexpr std::size_t kLongestRow = 3 * std::size_t{protozero::max_varint_length};
  const std::size_t start = frame_.size();
  frame_.resize_and_overwrite(start + rows.size() * kLongestRow, [&](char* frame, std::size_t) {
    char* end = frame + start;
    const auto put = [&](std::uint64_t number) { end += protozero::add_varint_to_buffer(end, number); };
    std::int64_t number = 0;
    std::int64_t milliseconds = 0;
    for (const auto& [id, sample] : rows) {
      const auto own = static_cast<std::int64_t>(id);
      const std::int64_t change =
          Minus(sample.milliseconds, std::exchange(milliseconds, sample.milliseconds));
      const bool whole = IsWholeNumber(sample.value);
      put(protozero::encode_zigzag64(own - std::exchange(number, own)) << 2U |
          (change != 0 ? kRowHasTime : 0) | (whole ? kRowIsWhole : 0));
      if (change != 0) put(protozero::encode_zigzag64(change));
      if (whole) {
        put(static_cast<std::uint64_t>(sample.value));
      } else {
        std::memcpy(end, &sample.value, sizeof sample.value);
        end += sizeof sample.value;
      }
    }
    return static_cast<std::size_t>(end - frame);
  });
}

void ReadSampleFrame(std::string_view frame, int log_version, const SampleFrameVisitor& visit) {
  constexpr std::size_t kMostKeyBytes = std::size_t{1} << 30U;
  Unpacker in(frame);
  if (log_version == 1) {
    ReadFirstVersion(in, visit);
    return;
  }
  const std::string entries = Decompress("snappy", in.Bytes(), kMostKeyBytes).value_or("");
  for (Unpacker keys(entries); keys.more();) {
    const std::uint64_t series = keys.Varint();
    const std::string_view device = keys.Bytes();
    visit.key(series, device, keys.Bytes());
  }
  std::int64_t number = 0;
  for (std::int64_t milliseconds = 0; in.more();) {
    const std::uint64_t head = in.Varint();
    number = Plus(number, protozero::decode_zigzag64(head >> 2U));
    if ((head & kRowHasTime) != 0) milliseconds = Plus(milliseconds, in.Signed());
    const double value = (head & kRowIsWhole) != 0 ? static_cast<double>(in.Varint()) : in.Double();
    visit.sample(static_cast<std::uint64_t>(number), {milliseconds, value});
  }
}

}  // namespace walkdown::inline store
