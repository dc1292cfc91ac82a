#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace walkdown::inline wire {

// `encoding` is a Content-Encoding: snappy, gzip, zstd, identity or none. Fails with kTooLarge before it
// holds more than `limit` bytes.
Result<std::string> Decompress(std::string_view encoding, std::string_view bytes, std::size_t limit);

std::string Snappy(std::string_view bytes);
// 0 when it does not say.
std::size_t SnappySize(std::string_view packed);
// One block that unpacks to all of these valid ones in turn, without unpacking them.
std::string JoinSnappy(std::span<const std::string_view> blocks);
std::string Zstd(std::string_view bytes);
std::string Gzip(std::string_view bytes);

}  // namespace walkdown::inline wire
