#include "store/chunk.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <protozero/varint.hpp>

#include "store/wrapping.h"

namespace walkdown::inline store {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored form is little-endian");

// A sample starts with a varint: a code, and below it these two flags.
constexpr std::uint64_t kEscape = 1;       // The code is one of the following, and not a change of digits.
constexpr std::uint64_t kNewInterval = 2;  // The change of the interval follows.
// The codes below these set the number of decimals, and the digits follow whole.
constexpr std::uint64_t kEightBytes = 10;
constexpr std::uint64_t kUnchanged = 11;
constexpr char kRepeat = kUnchanged << 2U | kEscape;
constexpr std::uint32_t kMostRepeats = 1'000'000;
// Of the samples in a chunk, each of which takes a byte or more.
constexpr std::size_t kMostGuessed = 256;
constexpr std::array<double, kEightBytes> kPowers{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

struct ChunkState {
  std::int64_t milliseconds = 0;
  std::int64_t interval = 0;
  std::int64_t digits = 0;
  double value = 0;
  std::uint8_t decimals = 0;
};

bool SameBits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

std::optional<std::int64_t> DigitsOf(double value, std::size_t decimals) {
  constexpr double kExactUpTo = 0x1p53;
  const double scaled = value * kPowers[decimals];
  if (std::isnan(scaled) || std::abs(scaled) >= kExactUpTo) return std::nullopt;
  const auto digits = static_cast<std::int64_t>(scaled + std::copysign(0.5, scaled));
  return SameBits(static_cast<double>(digits) / kPowers[decimals], value) ? std::optional(digits)
                                                                          : std::nullopt;
}

}  // namespace

[[gnu::flatten]] void ChunkEncoder::Append(Sample sample, std::string& bytes) {
  ordered_ = ordered_ && (empty_ || sample.milliseconds > milliseconds_);
  const std::int64_t interval = Minus(sample.milliseconds, milliseconds_);
  const bool unchanged = SameBits(sample.value, value_);
  milliseconds_ = sample.milliseconds;
  if (unchanged && interval == interval_ && !empty_ && repeats_ < kMostRepeats) {
    ++repeats_;
    return;
  }
  if (repeats_ > 0) bytes.append(std::exchange(repeats_, 0), kRepeat);
  const auto start = [&](std::uint64_t code, std::uint64_t escape) {
    PutVarint(code << 2U | (interval != interval_ ? kNewInterval : 0) | escape, bytes);
    if (interval != interval_) PutSigned(Minus(interval, interval_), bytes);
  };
  if (unchanged) {
    start(kUnchanged, kEscape);
  } else if (const std::optional<std::int64_t> digits = DigitsOf(sample.value, decimals_)) {
    start(protozero::encode_zigzag64(*digits - std::exchange(digits_, *digits)), 0);
  } else {
    std::uint8_t decimals = 0;
    while (decimals < kEightBytes && !DigitsOf(sample.value, decimals)) ++decimals;
    start(decimals, kEscape);
    if (decimals == kEightBytes) {
      PutDouble(sample.value, bytes);
    } else {
      decimals_ = decimals;
      digits_ = DigitsOf(sample.value, decimals).value_or(0);
      PutSigned(digits_, bytes);
    }
  }
  interval_ = interval;
  value_ = sample.value;
  empty_ = false;
}

void ChunkEncoder::AddHeldBack(std::string& bytes) const { bytes.append(repeats_, kRepeat); }

std::string ChunkWriter::bytes() const {
  std::string whole = bytes_;
  encoder_.AddHeldBack(whole);
  return whole;
}

Time FirstTimeIn(std::string_view chunk) {
  Unpacker in(chunk);
  return Sample{(in.Varint() & kNewInterval) != 0 ? in.Signed() : 0}.time();
}

[[gnu::flatten]] bool ReadChunk(std::string_view bytes, std::vector<Sample>& into) {
  if (into.empty()) into.reserve(std::min(bytes.size(), kMostGuessed));
  ChunkState state;
  Unpacker in(bytes);
  while (in.more()) {
    const std::uint64_t head = in.Varint();
    const std::uint64_t code = head >> 2U;
    if ((head & kNewInterval) != 0) state.interval = Plus(state.interval, in.Signed());
    state.milliseconds = Plus(state.milliseconds, state.interval);
    const bool escape = (head & kEscape) != 0;
    if (escape && code < kEightBytes) state.decimals = static_cast<std::uint8_t>(code);
    if (!escape || code < kEightBytes) {
      state.digits = escape ? in.Signed() : Plus(state.digits, protozero::decode_zigzag64(code));
      state.value = static_cast<double>(state.digits) / kPowers[state.decimals];
    } else if (code == kEightBytes) {
      state.value = in.Double();
    }
    if (in.ok()) into.push_back({state.milliseconds, state.value});
  }
  return in.ok();
}

void Settle(std::vector<Sample>& samples) {
  if (!std::ranges::is_sorted(samples, {}, &Sample::milliseconds))
    std::ranges::stable_sort(samples, {}, &Sample::milliseconds);
  samples.erase(std::ranges::unique(samples, {}, &Sample::milliseconds).begin(), samples.end());
}

void PutVarint(std::uint64_t value, std::string& out) {
  protozero::write_varint(std::back_inserter(out), value);
}

void PutSigned(std::int64_t value, std::string& out) { PutVarint(protozero::encode_zigzag64(value), out); }

void PutDouble(double value, std::string& out) {
  out.append(std::bit_cast<std::array<char, sizeof(double)>>(value).data(), sizeof(double));
}

void PutBytes(std::string_view bytes, std::string& out) {
  PutVarint(bytes.size(), out);
  out += bytes;
}

std::uint64_t Unpacker::Varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  ok_ = false;
  return 0;
}

std::int64_t Unpacker::Signed() { return protozero::decode_zigzag64(Varint()); }

double Unpacker::Double() {
  std::array<char, sizeof(double)> bytes{};
  Take(bytes.size()).copy(bytes.data(), bytes.size());
  return std::bit_cast<double>(bytes);
}

std::string_view Unpacker::Take(std::size_t size) {
  ok_ = ok_ && size <= bytes_.size();
  const std::string_view taken = bytes_.substr(0, ok_ ? size : 0);
  bytes_.remove_prefix(taken.size());
  return taken;
}

}  // namespace walkdown::inline store
