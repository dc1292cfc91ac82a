#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sources/read_callbacks.h"

namespace walkdown::inline sources {

// Reads files, folders, archives and "-" as streams. Nothing is written to disk. Fails only when one of
// `paths` does not exist; any other trouble goes into that file's report.
Result<void> ReadPaths(std::span<const std::string> paths, const ReadCallbacks& callbacks);

// Reads a file whose path a job's owner chose. Anything but a regular file of that user is refused, since the
// reader may have more rights.
void ReadFileOfUser(const std::string& path, unsigned user, const ReadCallbacks& callbacks);

Result<std::string> ReadSmallFile(const std::string& path);

enum class Readers : std::uint8_t {
  kUsual,  // As the old file's mode has it, or else the umask.
  kOwner,
};
// Writes the whole file, or leaves the old one as it was. A pipe, a device or /dev/stdout is written as a
// stream.
Result<void> WriteFile(const std::string& path, std::string_view bytes, Readers readers = Readers::kUsual);

}  // namespace walkdown::inline sources
