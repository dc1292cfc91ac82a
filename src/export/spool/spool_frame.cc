#include "export/spool/spool_frame.h"

#include <xxhash.h>

#include <protozero/pbf_writer.hpp>

#include "formats/stream/protobuf.h"

namespace walkdown::inline exporting {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::string_view kMarker = "\xf7WDS";
constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kChecksumBytes = 8;
constexpr std::size_t kHeadBytes = kMarker.size() + kLengthBytes + kChecksumBytes;

void PutNumber(std::uint64_t value, std::size_t size, std::string& out) {
  for (std::size_t i = 0; i < size; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

std::uint64_t LittleEndianIn(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

std::uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.begin(), bytes.size()); }

EncodedBatch TakeBatch(pbf_reader in) {
  EncodedBatch encoded_batch;
  while (in.next()) {
    switch (in.tag()) {
      case 1: encoded_batch.kind = static_cast<BatchKind>(As(in, pbf_wire_type::varint).get_uint32()); break;
      case 2: encoded_batch.body = TakeBytes(in); break;
      case 3: encoded_batch.items = As(in, pbf_wire_type::varint).get_uint64(); break;
      default: in.skip();
    }
  }
  return encoded_batch;
}

std::optional<Frame> Decode(std::string_view message) {
  Frame frame;
  const Result<void> read = ReadProtobuf(message, [&](pbf_reader in) {
    for (pbf_reader encoded_batches = in; encoded_batches.next(1);)
      frame.encoded_batches.push_back(TakeBatch(TakeMessage(encoded_batches)));
    while (in.next(2)) {
      pbf_reader checkpoint = TakeMessage(in);
      const std::string collector(checkpoint.next(1) ? TakeBytes(checkpoint) : "");
      frame.checkpoints[collector] = checkpoint.next(2) ? TakeBytes(checkpoint) : "";
    }
  });
  return read ? std::optional(std::move(frame)) : std::nullopt;
}

}  // namespace

std::string EncodeFrame(std::span<const EncodedBatch> encoded_batches, const Checkpoints& checkpoints) {
  std::string message;
  protozero::pbf_writer out(message);
  for (const EncodedBatch& encoded_batch : encoded_batches) {
    protozero::pbf_writer fields(out, 1);
    fields.add_uint32(1, static_cast<std::uint32_t>(encoded_batch.kind));
    fields.add_bytes(2, encoded_batch.body);
    fields.add_uint64(3, encoded_batch.items);
  }
  for (const auto& [collector, value] : checkpoints) {
    protozero::pbf_writer fields(out, 2);
    fields.add_string(1, collector);
    fields.add_bytes(2, value);
  }
  std::string frame(kMarker);
  PutNumber(message.size(), kLengthBytes, frame);
  PutNumber(Checksum(message), kChecksumBytes, frame);
  return frame + message;
}

std::optional<Frame> TakeFrame(std::string_view& bytes, std::uint64_t& damaged) {
  for (std::size_t at = bytes.find(kMarker); at != std::string_view::npos && at + kHeadBytes <= bytes.size();
       at = bytes.find(kMarker, at + 1)) {
    const std::uint64_t length = LittleEndianIn(bytes.substr(at + kMarker.size(), kLengthBytes));
    const std::string_view message = bytes.substr(at + kHeadBytes, length);
    if (message.size() != length ||
        Checksum(message) != LittleEndianIn(bytes.substr(at + kHeadBytes - kChecksumBytes, kChecksumBytes)))
      continue;
    std::optional<Frame> frame = Decode(message);
    if (!frame) continue;
    damaged += at;
    bytes.remove_prefix(at + kHeadBytes + message.size());
    return frame;
  }
  damaged += std::exchange(bytes, {}).size();
  return std::nullopt;
}

}  // namespace walkdown::inline exporting
