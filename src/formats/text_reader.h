#pragma once

#include "base/byte_stream.h"
#include "formats/parser.h"

namespace walkdown {

// Splits a text at its shell prompts, and hands each piece to the formats that it holds.
void ReadText(ByteStream& stream, Sink& sink);

}  // namespace walkdown
