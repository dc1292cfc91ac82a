#pragma once

struct sqlite3;

// SQLite trusts its disk. This layer under it ends each page of a database with a checksum, in bytes that the
// file's header reserves, so any SQLite can still read the file.
namespace walkdown::inline store {

struct PageChecks {
  bool present = false;    // A file of an earlier release has no room for them.
  bool salvaging = false;  // Pages are read as they are, and the file is never written.
  int repaired = 0;        // Pages with one flipped bit. Each was written back as it had been.
};

// The name to open a database with.
const char* ChecksummingVfs();
// Takes effect in a new file, or at the next VACUUM.
void ReserveChecksums(sqlite3* database);
// Null for a database in memory.
PageChecks* PageChecksOf(sqlite3* database);

}  // namespace walkdown::inline store
