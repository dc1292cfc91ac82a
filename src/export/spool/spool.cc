// Beside the numbered segments is the file `positions`, with a line "NAME SEGMENT OFFSET" for each reader.
#include "export/spool/spool.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <ranges>

#include "base/text.h"

/// @limits The agent
/// - While the spool's folder cannot be written, {kMostInMemory bytes} are held in memory.

namespace walkdown::inline exporting {
namespace {

// A reader loads the rest of its segment for each frame, so segments are small.
constexpr std::uint64_t kSegmentBytes = 256 << 10;
constexpr std::uint64_t kMostInMemory = 8 << 20;
// A file takes a block of the disk, however little is left in it.
constexpr std::uint64_t kBlockBytes = 4096;

std::uint64_t NumberIn(std::string_view text) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(ParseInt64(text).value_or(0), 0));
}

}  // namespace

Result<std::unique_ptr<Spool>> Spool::Open(const std::string& folder, std::uint64_t cap,
                                           std::vector<Reader> readers) {
  auto spool = std::make_unique<Spool>();
  spool->folder_ = folder;
  spool->cap_ = cap;
  for (Reader& reader : readers) spool->cursors_.push_back({std::move(reader)});
  TRY(folder.empty() ? Result<void>() : spool->Load());
  return spool;
}

std::string Spool::PathOf(std::uint64_t segment) const {
  return fmt::format("{}/{:010}.spool", folder_, segment);
}

Result<void> Spool::Load() {
  TRY(MakeFolder(folder_));
  TRY_ASSIGN(File lock, File::Lock(folder_ + "/lock"));
  lock_.emplace(std::move(lock));
  for (const std::string& name : NamesIn(folder_)) {
    const std::uint64_t number = NumberIn(Before(name, ".spool"));
    if (number == 0 || !name.ends_with(".spool")) continue;
    std::ifstream file(PathOf(number), std::ios::binary);
    if (!file) return Failure(ErrorKind::kUnreadable, "it cannot be read", PathOf(number));
    std::string head(kSpoolHeader.size(), '\0');
    if (file.read(head.data(), std::ssize(head)) && head.starts_with("walkdown.spool/") &&
        head != kSpoolHeader)
      return Failure(ErrorKind::kUnreadable, "it was written by a newer walkdown: upgrade this one",
                     PathOf(number));
    file.clear();
    const auto [segment, added] = segments_.try_emplace(number);
    if (added) Grow(segment->second, static_cast<std::uint64_t>(file.seekg(0, std::ios::end).tellg()));
    last_ = std::max(last_, number);
  }
  const std::string positions = ReadWholeFile(folder_ + "/positions").value_or("");
  for (const std::string_view line : Split(positions, '\n')) {
    const std::vector<std::string_view> words = Words(line);
    for (Cursor& cursor : cursors_) {
      const std::string& name = cursor.reader.name;
      if (words.size() == 3 &&
          (words[0] == name || (words[0] == Before(name, "/") && !positions.contains(name))))
        cursor.next = {NumberIn(words[1]), NumberIn(words[2])};
      // It may have been in a segment that was only in memory.
      last_ = std::max(last_, cursor.next.segment);
    }
  }
  unsynced_ = last_ + 1;
  for (const std::uint64_t number : segments_ | std::views::keys | std::views::reverse) {
    const std::string content = Read({number});
    std::string_view bytes = content;
    std::uint64_t damaged = 0;
    while (std::optional<Frame> frame = TakeFrame(bytes, damaged))
      checkpoints_ = std::move(frame->checkpoints);
    if (damaged < content.size()) break;
  }
  return {};
}

std::string Spool::Read(Position from) const {
  const Segment& segment = segments_.at(from.segment);
  const std::uint64_t offset = std::max<std::uint64_t>(from.offset, kSpoolHeader.size());
  if (offset >= segment.size) return {};
  if (segment.in_memory) return segment.in_memory->substr(offset);
  // What cannot be read stays zero, and so counts as damage.
  std::string bytes(segment.size - offset, '\0');
  std::ifstream(PathOf(from.segment), std::ios::binary)
      .seekg(static_cast<std::streamoff>(offset))
      .read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void Spool::Begin(bool on_disk) {
  Segment& segment = segments_[++last_];
  writable_ = true;
  file_.reset();
  if (on_disk) {
    Result<File> file = File::OpenForAppending(PathOf(last_));
    const Result<void> begun = IfOk(file, [&] { return file->Append(kSpoolHeader); });
    trouble_ = begun ? "" : ToString(begun.error());
    if (begun) file_.emplace(std::move(*file));
    if (!begun) Remove(PathOf(last_));
  }
  if (!file_) segment.in_memory = kSpoolHeader;
  Grow(segment, kSpoolHeader.size());
}

void Spool::Grow(Segment& segment, std::uint64_t bytes) {
  segment.size += bytes;
  bytes_ += bytes;
  if (segment.in_memory) bytes_in_memory_ += bytes;
}

void Spool::Append(std::span<const EncodedBatch> encoded_batches, const Checkpoints& checkpoints) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [collector, value] : checkpoints) checkpoints_[collector] = value;
  const std::string frame = EncodeFrame(encoded_batches, checkpoints_);
  if (!writable_ || segments_[last_].size >= std::min(kSegmentBytes, cap_ / 8)) Begin(!folder_.empty());
  if (const Result<void> written = file_ ? file_->Append(frame) : Result<void>(); !written) {
    Begin(false);
    trouble_ = ToString(written.error());
  }
  Segment& segment = segments_[last_];
  if (segment.in_memory) *segment.in_memory += frame;
  Grow(segment, frame.size());
  Trim();
}

void Spool::Drop(std::uint64_t segment) {
  const Segment dropped = std::move(segments_.extract(segment).mapped());
  bytes_ -= dropped.size;
  if (dropped.in_memory) {
    bytes_in_memory_ -= dropped.size;
  } else {
    Remove(PathOf(segment));
  }
}

void Spool::Replace(std::uint64_t segment, std::string content, Shed shed) {
  const std::uint64_t size = content.size();
  Segment fresh{.shed = shed};
  if (!segments_[segment].in_memory &&
      WriteDurably(folder_, std::string(FileName(PathOf(segment))), content)) {
    bytes_ -= segments_[segment].size;
  } else {
    Drop(segment);
    fresh.in_memory = std::move(content);
  }
  Grow(segments_[segment] = std::move(fresh), size);
}

void Spool::Reduce(std::uint64_t segment, Shed shed) {
  const std::string content = Read({segment});
  std::string reduced(kSpoolHeader);
  std::map<std::uint64_t, std::uint64_t> moved{
      {0, reduced.size()}};  // The end of each frame, before and after.
  std::string_view bytes = content;
  while (const std::optional<Frame> frame = TakeFrame(bytes, damaged_)) {
    const Position end{segment, segments_[segment].size - bytes.size()};
    std::vector<EncodedBatch> kept;
    for (const EncodedBatch& encoded_batch : frame->encoded_batches) {
      const auto waits = [&](const Cursor& cursor) {
        return cursor.next < end && cursor.reader.wants(encoded_batch.kind);
      };
      std::optional<EncodedBatch> left =
          std::ranges::any_of(cursors_, waits) ? LeftOf(encoded_batch, shed) : std::nullopt;
      for (Cursor& cursor : cursors_)
        cursor.dropped += waits(cursor) ? encoded_batch.items - (left ? left->items : 0) : 0;
      if (left) kept.push_back(std::move(*left));
    }
    if (!kept.empty()) reduced += EncodeFrame(kept, frame->checkpoints);
    moved[end.offset] = reduced.size();
  }
  if (reduced.size() == kSpoolHeader.size()) {
    Drop(segment);
    return;
  }
  // A crash between the two files repeats batches, where an offset of the old file would pass some over.
  SavePositions(segment);
  Replace(segment, std::move(reduced), shed);
  const auto follow = [&](Position& at) {
    if (at.segment == segment) at.offset = std::prev(moved.upper_bound(at.offset))->second;
  };
  for (Cursor& cursor : cursors_) {
    follow(cursor.next);
    if (cursor.after) follow(*cursor.after);
  }
  SavePositions();
}

// The last segment stays, for its checkpoints.
void Spool::Trim() {
  while (segments_.size() > 1) {
    const Position end{segments_.begin()->first, segments_.begin()->second.size};
    if (!std::ranges::all_of(cursors_, [&](const Cursor& cursor) { return cursor.next >= end; })) break;
    Drop(end.segment);
  }
  const auto full = [&] { return bytes_ + segments_.size() * std::min(kBlockBytes, cap_ / 256) > cap_; };
  for (const Shed shed : {Shed::kSamples, Shed::kRelayed, Shed::kAll}) {
    for (auto at = segments_.begin();
         (full() || bytes_in_memory_ > kMostInMemory) && std::next(at) != segments_.end();) {
      const auto& [number, segment] = *at++;
      if (segment.shed < shed && (full() || segment.in_memory)) Reduce(number, shed);
    }
  }
}

std::vector<EncodedBatch> Spool::Next(std::size_t reader, bool several) {
  const std::scoped_lock lock(mutex_);
  Cursor& cursor = cursors_.at(reader);
  for (auto at = segments_.lower_bound(cursor.next.segment); at != segments_.end(); ++at) {
    if (at->first != cursor.next.segment) cursor.next = {at->first, kSpoolHeader.size()};
    const std::string content = Read(cursor.next);
    std::vector<EncodedBatch> encoded_batches;
    for (std::string_view bytes = content; !bytes.empty() && (several || encoded_batches.empty());) {
      Frame frame = TakeFrame(bytes, damaged_).value_or(Frame{});
      std::erase_if(frame.encoded_batches, [&](const EncodedBatch& encoded_batch) {
        return !cursor.reader.wants(encoded_batch.kind);
      });
      std::ranges::move(frame.encoded_batches, std::back_inserter(encoded_batches));
      cursor.after = {at->first, at->second.size - bytes.size()};
    }
    if (!encoded_batches.empty()) return encoded_batches;
    cursor.next.offset = std::max(cursor.next.offset, at->second.size);
  }
  cursor.after.reset();
  return {};
}

void Spool::Done(std::size_t reader) {
  const std::scoped_lock lock(mutex_);
  Cursor& cursor = cursors_.at(reader);
  cursor.next = std::exchange(cursor.after, std::nullopt).value_or(cursor.next);
  SavePositions();
  Trim();
}

// Where this is lost, batches are sent again.
void Spool::SavePositions(std::uint64_t from_start) const {
  if (folder_.empty()) return;
  std::string text;
  for (const Cursor& cursor : cursors_)
    text += fmt::format("{} {:010} {:010}\n", cursor.reader.name, cursor.next.segment,
                        cursor.next.segment == from_start ? 0 : cursor.next.offset);
  // In place, since ext4 writes a file out at once when it replaces another.
  std::fstream file(folder_ + "/positions", std::ios::in | std::ios::out);
  if (!file || file.seekg(0, std::ios::end).tellg() != std::ssize(text))
    file = std::fstream(folder_ + "/positions", std::ios::out | std::ios::trunc);
  file.seekp(0) << text;
}

void Spool::Sync() {
  const std::scoped_lock lock(mutex_);
  for (auto at = segments_.lower_bound(unsynced_); at != segments_.end(); ++at) {
    if (at->second.in_memory) continue;
    const Result<File> file = File::OpenForAppending(PathOf(at->first));
    const Result<void> synced = IfOk(file, [&] { return file->Sync(); });
    if (!synced) trouble_ = ToString(synced.error());
  }
  unsynced_ = last_;
  if (!folder_.empty()) std::ignore = SyncFolder(folder_);
}

Checkpoints Spool::checkpoints() const {
  const std::scoped_lock lock(mutex_);
  return checkpoints_;
}

Spool::Status Spool::status() const {
  const std::scoped_lock lock(mutex_);
  Status status{.bytes = bytes_, .damaged_bytes = damaged_, .trouble = trouble_};
  for (const Cursor& cursor : cursors_) status.dropped_items.push_back(cursor.dropped);
  return status;
}

}  // namespace walkdown::inline exporting
