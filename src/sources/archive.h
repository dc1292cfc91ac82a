#pragma once

#include <functional>
#include <string>

#include "base/byte_stream.h"
#include "model/observations/observations.h"
#include "sources/read_callbacks.h"

namespace walkdown::inline sources {

struct SourceName {
  std::string path;
  std::string location;       // See Observations::location.
  std::string member_prefix;  // Goes before the names of its members, if it is an archive.
};

// Reads one file, or each file inside it if it is a tar or zip, through any compression.
void ReadUnpacking(ByteStream& stream, const SourceName& name, const ReadCallbacks& callbacks);

// The report of a file that could not be opened.
Observations Refused(std::string path, std::string reason);

}  // namespace walkdown::inline sources
