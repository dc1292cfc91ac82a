#include "store/page_checksums.h"

#include <sqlite3.h>
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

namespace walkdown::inline store {
namespace {

constexpr int kPageBytes = 4096;  // SQLite's default, which every release has used.
constexpr int kChecksumBytes = sizeof(std::uint64_t);
constexpr std::size_t kCheckedBytes = kPageBytes - kChecksumBytes;
constexpr std::size_t kReservedBytesAt = 20;  // In the file's header.

using DatabasePage = std::array<unsigned char, kPageBytes>;

// It follows the system's own file in memory, and that file's methods point to it.
struct CheckedFile {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* system;
  PageChecks checks;
};

CheckedFile& CheckedFileOf(const sqlite3_file* file) {
  return *reinterpret_cast<CheckedFile*>(const_cast<sqlite3_io_methods*>(file->pMethods));
}

// With its place, so that a page that was written to another's fails too.
std::uint64_t PageChecksum(const DatabasePage& page, sqlite3_int64 offset) {
  return XXH3_64bits(page.data(), kCheckedBytes) ^ static_cast<std::uint64_t>(offset);
}

bool IsIntact(const DatabasePage& page, sqlite3_int64 offset) {
  const std::uint64_t checksum = PageChecksum(page, offset);
  return std::memcmp(&checksum, &page[kCheckedBytes], kChecksumBytes) == 0;
}

// Trying every bit takes about 10 ms.
bool FlipBack(DatabasePage& page, sqlite3_int64 offset) {
  for (unsigned char& byte : page) {
    const unsigned char read = byte;
    for (unsigned bit = 0; bit < 8; ++bit) {
      byte = static_cast<unsigned char>(read ^ (1U << bit));
      if (IsIntact(page, offset)) return true;
    }
    byte = read;
  }
  return false;
}

int ReadChecked(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
  CheckedFile& own = CheckedFileOf(file);
  const sqlite3_int64 start = offset - offset % kPageBytes;
  if (!own.checks.present || offset + size > start + kPageBytes)
    return own.system->xRead(file, into, size, offset);
  DatabasePage page{};
  const int status = own.system->xRead(file, page.data(), kPageBytes, start);
  if (status != SQLITE_OK && status != SQLITE_IOERR_SHORT_READ) return status;
  bool good = IsIntact(page, start);
  if (!good && status == SQLITE_OK && FlipBack(page, start)) {
    good = true;
    ++own.checks.repaired;
    // If this fails, the next read repairs it again.
    if (!own.checks.salvaging) own.system->xWrite(file, page.data(), kPageBytes, start);
  }
  std::memcpy(into, page.data() + (offset - start), static_cast<std::size_t>(size));
  // Part of a page is only a look at the header, which is then read whole.
  return good || own.checks.salvaging || size < kPageBytes ? SQLITE_OK : SQLITE_CORRUPT;
}

int WriteChecked(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  CheckedFile& own = CheckedFileOf(file);
  if (size != kPageBytes) return own.system->xWrite(file, bytes, size, offset);
  DatabasePage page{};
  std::memcpy(page.data(), bytes, kPageBytes);
  if (offset == 0) own.checks.present = page[kReservedBytesAt] == kChecksumBytes;
  if (own.checks.present) {
    const std::uint64_t checksum = PageChecksum(page, offset);
    std::memcpy(&page[kCheckedBytes], &checksum, kChecksumBytes);
  }
  return own.system->xWrite(file, page.data(), size, offset);
}

sqlite3_vfs& SystemVfs() {
  static sqlite3_vfs* const system = sqlite3_vfs_find(nullptr);
  return *system;
}

int OpenChecked(sqlite3_vfs*, const char* path, sqlite3_file* file, int flags, int* granted) {
  const int status = SystemVfs().xOpen(&SystemVfs(), path, file, flags, granted);
  if (status != SQLITE_OK || (static_cast<unsigned>(flags) & unsigned{SQLITE_OPEN_MAIN_DB}) == 0)
    return status;
  auto* const own = new (reinterpret_cast<char*>(file) + SystemVfs().szOsFile)
      CheckedFile{.methods = *file->pMethods, .system = file->pMethods};
  own->methods.xRead = ReadChecked;
  own->methods.xWrite = WriteChecked;
  file->pMethods = &own->methods;
  // The flipped bit may be in the very byte that tells.
  if (DatabasePage first{}; own->system->xRead(file, first.data(), kPageBytes, 0) == SQLITE_OK)
    own->checks.present =
        std::exchange(first[kReservedBytesAt], kChecksumBytes) == kChecksumBytes || IsIntact(first, 0);
  return status;
}

}  // namespace

const char* ChecksummingVfs() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs own = SystemVfs();
    own.zName = "walkdown";
    own.szOsFile += static_cast<int>(sizeof(CheckedFile));
    own.xOpen = OpenChecked;
    return own;
  }();
  [[maybe_unused]] static const int registered = sqlite3_vfs_register(&vfs, 0);
  return vfs.zName;
}

void ReserveChecksums(sqlite3* database) {
  int bytes = kChecksumBytes;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_RESERVE_BYTES, &bytes);
}

PageChecks* PageChecksOf(sqlite3* database) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  const bool ours = file != nullptr && file->pMethods != nullptr && file->pMethods->xRead == ReadChecked;
  return ours ? &CheckedFileOf(file).checks : nullptr;
}

}  // namespace walkdown::inline store
