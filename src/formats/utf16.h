#pragma once

#include <bit>
#include <optional>
#include <string_view>

#include "base/byte_stream.h"

// PowerShell's `>` writes UTF-16.
namespace walkdown::inline formats {

// From the byte-order mark, or from the zero bytes of ASCII text. Empty for anything else.
std::optional<std::endian> Utf16Order(std::string_view head);
// The same text in UTF-8. Borrows `stream`.
ByteStream DecodeUtf16(ByteStream& stream, std::endian order);

}  // namespace walkdown::inline formats
