#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/disk.h"
#include "export/reduce/shedding.h"
#include "export/spool/spool_frame.h"

namespace walkdown::inline exporting {

// Holds batches in order until each of its readers has sent them, and sheds samples first when it is full.
// While its folder cannot be written, or with none, it holds a little in memory. Any thread may call.
class Spool {
 public:
  struct Reader {
    // One word, and the same after a restart. "a/b" starts where "a" is, unless it has a position of its own.
    std::string name;
    std::function<bool(BatchKind)> wants;
  };

  struct Status {
    std::uint64_t bytes = 0;
    std::uint64_t damaged_bytes = 0;
    std::vector<std::uint64_t> dropped_items;  // For each reader.
    std::string trouble;                       // Why the folder cannot be written.
  };

  // Fails while another process has the folder.
  static Result<std::unique_ptr<Spool>> Open(const std::string& folder, std::uint64_t cap,
                                             std::vector<Reader> readers);

  Checkpoints checkpoints() const;
  // The checkpoints replace those of the same collectors.
  void Append(std::span<const EncodedBatch> encoded_batches, const Checkpoints& checkpoints = {});
  // The reader's batches of its next frame, or with `several` of up to 256 KiB more. Empty when it has had
  // all.
  std::vector<EncodedBatch> Next(std::size_t reader, bool several = false);
  // Moves past what Next gave.
  void Done(std::size_t reader);
  // Makes what is in the folder outlast a loss of power.
  void Sync();
  Status status() const;

 private:
  struct Position {
    std::uint64_t segment = 0;
    std::uint64_t offset = 0;
    auto operator<=>(const Position&) const = default;
  };

  struct Cursor {
    Reader reader;
    Position next;
    std::optional<Position> after;  // Of the frame that is being sent.
    std::uint64_t dropped = 0;
  };

  struct Segment {
    std::uint64_t size = 0;
    std::optional<std::string> in_memory;
    Shed shed = Shed::kNothing;
  };

  Result<void> Load();
  std::string PathOf(std::uint64_t segment) const;
  std::string Read(Position from) const;
  void Begin(bool on_disk);
  void Grow(Segment& segment, std::uint64_t bytes);
  void Drop(std::uint64_t segment);
  // Writes the segment anew, without what is to be shed and what every reader has sent.
  void Reduce(std::uint64_t segment, Shed shed);
  void Replace(std::uint64_t segment, std::string content, Shed shed);
  void Trim();
  // The readers that are in the segment `from_start` are saved as being at its start.
  void SavePositions(std::uint64_t from_start = 0) const;

  mutable std::mutex mutex_;
  std::string folder_;
  std::uint64_t cap_ = 0;
  std::optional<File> lock_;
  std::optional<File> file_;  // Of the last segment.
  std::map<std::uint64_t, Segment> segments_;
  std::uint64_t bytes_ = 0;  // Of all the segments.
  std::uint64_t bytes_in_memory_ = 0;
  std::uint64_t last_ = 0;
  bool writable_ = false;
  std::uint64_t unsynced_ = 0;  // The first segment that may be in the page cache only.
  std::vector<Cursor> cursors_;
  Checkpoints checkpoints_;
  std::uint64_t damaged_ = 0;
  std::string trouble_;
};

}  // namespace walkdown::inline exporting
