#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sources/read_callbacks.h"

namespace walkdown {

// Reads files, folders, archives and "-" as streams. Nothing is written to disk. Fails only when one of
// `paths` does not exist; any other trouble goes into that file's report.
Result<void> ReadPaths(std::span<const std::string> paths, const ReadCallbacks& callbacks);

Result<std::string> ReadSmallFile(const std::string& path);
Result<void> WriteFile(const std::string& path, std::string_view bytes);

}  // namespace walkdown
