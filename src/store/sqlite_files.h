#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// Makes SQLite files, and replaces damaged ones. No connection to the file may be open.
namespace walkdown::inline store {

// After a crash the file is whole or absent, so an empty one is always a damaged one. Only its owner can read
// it, and SQLite gives its WAL the same mode.
Result<void> CreateSqliteFile(const std::string& path, std::span<const std::string_view> migrations,
                              bool fsync);

struct Salvage {
  std::string kept_as;
  std::int64_t rows = 0;
};

// Keeps the file under another name, and puts a new one in its place with the rows that can still be read.
Result<Salvage> SalvageSqliteFile(const std::string& path, std::span<const std::string_view> migrations,
                                  bool fsync);

// What the WAL's index says after a crash. SQLite ignores that, and takes a damaged WAL for a shorter one.
struct WalExtent {
  std::int64_t committed = 0;     // Frames.
  std::int64_t checkpointed = 0;  // Those of them that are in the database too.
  bool current = false;           // After a power cut, the index may be that of an earlier WAL.

  bool ReachesBeyond(std::int64_t recovered) const {
    return recovered == 0 ? committed > checkpointed : current && committed > recovered;
  }
};

WalExtent ReadWalExtent(const std::string& path);

}  // namespace walkdown::inline store
