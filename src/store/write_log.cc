#include "store/write_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <filesystem>
#include <optional>
#include <set>

#include "base/descriptor.h"
#include "base/disk.h"
#include "base/text.h"
#include "store/chunk.h"

namespace walkdown::inline store {
namespace {

constexpr std::string_view kFamily = "walkdown.log/";
constexpr std::size_t kHeaderBytes = kFamily.size() + 2;
// Starts each frame, so that reading can go on after damage.
constexpr std::string_view kMarker = "\xf7WDL";

std::string HeaderOf(int version) { return fmt::format("{}{}\n", kFamily, version); }

std::uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.begin(), bytes.size()); }

// An index starts with the acknowledged length of its file, and a checksum of that and of the log's version.
using IndexHeader = std::array<char, 2 * sizeof(std::uint64_t)>;

IndexHeader IndexHeaderOf(std::uint64_t length, int version = WriteLog::kVersion) {
  return std::bit_cast<IndexHeader>(
      std::array{length, Checksum(fmt::format("{}{}", HeaderOf(version), length))});
}

std::optional<std::uint64_t> AcknowledgedIn(std::string_view index, int version) {
  IndexHeader header{};
  index.copy(header.data(), header.size());
  const std::uint64_t length = std::bit_cast<std::array<std::uint64_t, 2>>(header).front();
  return header == IndexHeaderOf(length, version) ? std::optional(length) : std::nullopt;
}

// By the index, which has a checksum, or else by the file's header.
int VersionOf(std::string_view index, std::string_view bytes) {
  for (int version = 1; version <= WriteLog::kVersion; ++version) {
    if (AcknowledgedIn(index, version)) return version;
  }
  if (bytes.starts_with(HeaderOf(WriteLog::kVersion))) return WriteLog::kVersion;
  // Only the first version was ever written without an index.
  return index.empty() || bytes.starts_with(HeaderOf(1)) ? 1 : WriteLog::kVersion;
}

void PutFrame(std::string_view frame, std::string& out) {
  out = kMarker;
  PutVarint(Checksum(frame), out);
  PutBytes(frame, out);
}

// Whether the bytes are a frame that stops early.
bool IsTorn(std::string_view rest) {
  if (!rest.starts_with(kMarker)) return kMarker.starts_with(rest);
  Unpacker in(rest.substr(kMarker.size()));
  in.Varint();
  in.Bytes();
  return !in.ok();
}

// Returns how many bytes are damaged or missing.
std::uint64_t ReadFrames(std::string_view bytes, std::size_t start, std::uint64_t acknowledged,
                         const std::function<void(std::string_view)>& visit) {
  std::size_t expected = std::min(start, bytes.size());
  std::size_t skipped = 0;
  for (std::size_t at = bytes.find(kMarker); at != std::string::npos; at = bytes.find(kMarker, at + 1)) {
    Unpacker in(bytes.substr(at + kMarker.size()));
    const std::uint64_t checksum = in.Varint();
    const std::string_view frame = in.Bytes();
    if (!in.ok() || Checksum(frame) != checksum) continue;
    visit(frame);
    skipped += at - std::min(at, expected);
    expected = static_cast<std::size_t>(frame.end() - bytes.begin());
    at = expected - 1;
  }
  const std::uint64_t end = IsTorn(bytes.substr(expected)) ? expected : bytes.size();
  return skipped + std::max(end, acknowledged) - expected;
}

std::uint64_t NumberOfLog(const std::string& name) {
  return static_cast<std::uint64_t>(ParseInt64(Before(name, ".")).value_or(0));
}

Result<std::string> ReadIfThere(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::exists(path, unknown) || unknown ? ReadWholeFile(path) : "";
}

}  // namespace

struct WriteLog::OpenFile {
  OpenFile(File own_frames, File own_index, Descriptor header)
      : frames(std::move(own_frames)), index(std::move(own_index)), index_header(std::move(header)) {}

  File frames;
  File index;  // It is never synced: it may only fall behind.
  Descriptor index_header;
  std::atomic<std::uint64_t> length = kHeaderBytes;
  std::mutex mutex;
  std::uint64_t acknowledged = 0;
};

std::string WriteLog::PathOf(std::uint64_t number) const {
  return fmt::format("{}/{:010}.log", folder_, number);
}

std::string WriteLog::IndexPathOf(std::uint64_t number) const {
  return fmt::format("{}/{:010}.index", IndexFolder(), number);
}

Result<void> WriteLog::Open() {
  for (const std::string& folder : {folder_, IndexFolder()}) {
    TRY(MakeFolder(folder));
    for (const std::string& name : NamesIn(folder)) number_ = std::max(number_, NumberOfLog(name) + 1);
  }
  for (const std::uint64_t file : ClosedFiles()) bytes_ += BytesUnder(PathOf(file));
  return {};
}

std::vector<std::uint64_t> WriteLog::ClosedFiles() const {
  std::set<std::uint64_t> numbers;
  for (const std::string& folder : {folder_, IndexFolder()}) {
    for (const std::string& name : NamesIn(folder)) {
      if (name.ends_with(".log") || name.ends_with(".index")) numbers.insert(NumberOfLog(name));
    }
  }
  return {numbers.begin(), numbers.lower_bound(number_)};
}

Result<void> WriteLog::ReportDamaged(const std::string& path, const std::string& what) {
  TRY_ASSIGN(const std::string kept, KeepDamaged(path));
  condition_.Report(fmt::format("{}: {}; it is kept as {}", path, what, kept));
  return {};
}

Result<void> WriteLog::Replay(std::uint64_t file, const Visitor& visitor) {
  TRY_ASSIGN(const std::string index, ReadIfThere(IndexPathOf(file)));
  TRY_ASSIGN(const std::string bytes, ReadIfThere(PathOf(file)));
  const int version = VersionOf(index, bytes);
  const auto visit = [&](std::string_view frame) { visitor(frame, version); };
  const std::optional<std::uint64_t> acknowledged = AcknowledgedIn(index, version);
  const bool other_header = !HeaderOf(version).starts_with(std::string_view(bytes).substr(0, kHeaderBytes));
  // An index of a known version shows that another number in the header is damage.
  if (other_header && !acknowledged && bytes.starts_with(kFamily))
    return Failure(ErrorKind::kUnreadable, "it was written by a newer walkdown: upgrade this one",
                   PathOf(file));
  if (ReadFrames(index, sizeof(IndexHeader), 0, visit) > 0 ||
      (!acknowledged && index.size() >= sizeof(IndexHeader)))
    TRY(ReportDamaged(IndexPathOf(file), "it is damaged, and holds only copies"));
  if (const std::uint64_t lost = ReadFrames(bytes, kHeaderBytes, acknowledged.value_or(0), visit); lost > 0)
    return ReportDamaged(
        PathOf(file),
        fmt::format("{} bytes are missing or fail their checksum, and the samples in them are lost", lost));
  return other_header ? ReportDamaged(PathOf(file), "its header is damaged, and nothing is lost")
                      : Result<void>();
}

Result<void> WriteLog::Begin() {
  Drop(number_);
  TRY(MakeFolder(IndexFolder()));
  TRY_ASSIGN(File frames, File::OpenForAppending(PathOf(number_)));
  TRY(frames.Append(HeaderOf(kVersion)));
  if (fsync_) TRY(SyncFolder(folder_));
  TRY_ASSIGN(File index, File::OpenForAppending(IndexPathOf(number_)));
  const IndexHeader empty = IndexHeaderOf(0);
  TRY(index.Append({empty.data(), empty.size()}));
  Descriptor header(::open(IndexPathOf(number_).c_str(), O_WRONLY | O_CLOEXEC));
  if (!header)
    return Failure(ErrorKind::kUnavailable, std::generic_category().message(errno), IndexPathOf(number_));
  const std::scoped_lock lock(mutex_);
  file_ = std::make_shared<OpenFile>(std::move(frames), std::move(index), std::move(header));
  return {};
}

Result<void> WriteLog::Write(std::string_view frame, std::string_view shared) {
  if (!file_) TRY(Begin());
  if (!shared.empty()) {
    PutFrame(shared, buffer_);
    TRY(file_->index.Append(buffer_));
  }
  PutFrame(frame, buffer_);
  TRY(file_->frames.Append(buffer_));
  file_->length += buffer_.size();
  bytes_ += buffer_.size();
  return {};
}

Result<void> WriteLog::Append(std::string_view frame, std::string_view shared) {
  return condition_.NoteWrite(Write(frame, shared));
}

Result<void> WriteLog::Sync() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<OpenFile> file = file_;
  lock.unlock();
  if (!file) return {};
  const std::uint64_t wanted = file->length;
  // Those who wait here share the next sync.
  const std::scoped_lock file_lock(file->mutex);
  if (wanted <= file->acknowledged) return {};
  const std::uint64_t length = file->length;
  if (const Result<void> synced = fsync_ ? file->frames.Sync() : Result<void>(); !synced)
    return condition_.NoteWrite(synced);
  const IndexHeader header = IndexHeaderOf(length);
  // The frames are safe even if this fails.
  if (::pwrite(*file->index_header, header.data(), header.size(), 0) > 0) file->acknowledged = length;
  return {};
}

Result<void> WriteLog::Close() {
  TRY(Sync());
  const std::scoped_lock lock(mutex_);
  file_.reset();
  ++number_;
  return {};
}

void WriteLog::Drop(std::uint64_t file) {
  // An index without its file would mean that the file was lost.
  std::error_code unknown;
  if (std::filesystem::remove(IndexPathOf(file), unknown) && fsync_) std::ignore = SyncFolder(IndexFolder());
  Remove(PathOf(file));
}

void WriteLog::Clear() {
  const std::scoped_lock lock(mutex_);
  file_.reset();
  ++number_;
  for (const std::uint64_t file : ClosedFiles()) Drop(file);
  bytes_ = 0;
}

}  // namespace walkdown::inline store
