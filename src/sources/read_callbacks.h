#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "model/observations/observations.h"

namespace walkdown::inline sources {

struct ReadCallbacks {
  // Called once for each file or answer, whether or not it could be read.
  std::function<void(Observations)> source;
  // Called before `source`, with what was read of it, redacted. May be empty, which saves holding that.
  std::function<void(const Observations&, std::string_view bytes)> keep;
  // Makes one zstd frame. With it, the bytes of a large file are held, and given to `keep`, as such frames.
  // May be empty.
  std::function<std::string(std::string_view)> compress;
  // Called often, with what is being read and the bytes read so far. May be empty.
  std::function<void(std::string_view path, std::uint64_t bytes)> progress;

  // Takes the first records of a long table of jobs, which its source then lacks. With it, files are read one
  // at a time. May be empty.
  std::function<void(Observations)> jobs;

  // How many more unpacked bytes may be read. Null for no limit.
  std::int64_t* allowance = nullptr;

  void Deliver(Observations observations, std::string_view bytes = {}) const {
    if (keep) keep(observations, bytes);
    source(std::move(observations));
  }
};

}  // namespace walkdown::inline sources
