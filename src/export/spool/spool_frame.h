// A spool's file is the line "walkdown.spool/1" and then frames. A frame is a marker, a length of four bytes
// and a checksum of eight, both little-endian, and a protobuf message:
//
//     batches = 1 { kind = 1, body = 2, items = 3 }, checkpoints = 2 { collector = 1, value = 2 }
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

inline constexpr std::string_view kSpoolHeader = "walkdown.spool/1\n";

using Checkpoints = std::map<std::string, std::string>;

// The checkpoints stand with the batches that hold what was read up to them, so a crash keeps both or
// neither.
struct Frame {
  std::vector<EncodedBatch> encoded_batches;
  Checkpoints checkpoints;
};

std::string EncodeFrame(std::span<const EncodedBatch> encoded_batches, const Checkpoints& checkpoints);
// The first whole frame, which it removes with all before it. What it passed over is added to `damaged`.
std::optional<Frame> TakeFrame(std::string_view& bytes, std::uint64_t& damaged);

}  // namespace walkdown::inline exporting
