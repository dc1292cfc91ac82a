#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/observations.h"

namespace walkdown {

struct ReadCallbacks {
  // Called once for each file, whether or not it could be read.
  std::function<void(Observations)> source;
  // Called often, with the file being read and the bytes read from disk so far. May be empty.
  std::function<void(std::string_view path, std::uint64_t bytes)> progress;
};

// Reads files, folders, archives and "-" as streams. Nothing is written to disk. Fails only when one of
// `paths` does not exist; any other trouble goes into that file's report.
Result<void> ReadPaths(std::span<const std::string> paths, const ReadCallbacks& callbacks);

}  // namespace walkdown
