#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"

struct archive;

namespace walkdown::inline sources {

// Packs files in memory, so that a failure leaves no half-written archive, and an input is never overwritten
// while it is being read.
class ArchiveWriter {
 public:
  // A zip for a `file_name` that ends in .zip, and else a gzipped tar.
  ArchiveWriter(std::string_view file_name, Time now);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;

  void Add(const std::string& path, std::string_view content);
  Result<std::string> Finish();

 private:
  Time now_;
  std::string bytes_;
  bool failed_ = false;
  std::unique_ptr<archive, int (*)(archive*)> handle_;  // Last, since freeing it writes to `bytes_`.
};

}  // namespace walkdown::inline sources
