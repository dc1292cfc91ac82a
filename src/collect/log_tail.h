#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/descriptor.h"
#include "formats/log_stream.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

struct TailedLog {
  std::string path;
  std::string name;               // For the evidence. By default the path.
  std::optional<unsigned> owner;  // When a user chose the path, the file must be that user's.
  bool from_end = false;          // Where to begin when there is no checkpoint.
  bool container = false;         // Each line has the container runtime's prefix.
  Speaker writer = Speaker::kJob;
  JobContext context;
  std::optional<int> pid;  // When one process alone writes it.
};

// Follows files as they grow, and goes on after a restart where it was.
class LogTails {
 public:
  using Visitor = std::function<void(const TailedLog&, std::span<const LogEntry>, Observations)>;

  explicit LogTails(const std::string& checkpoint);

  // A file that is followed already, under any name, stays as it is. One that is not named again for two
  // minutes is closed.
  Result<bool> Follow(TailedLog log);
  // Gives the new lines a piece at a time, and sets the checkpoint.
  void Read(CollectorOutput& out, const Visitor& visit);

  std::size_t size() const { return tails_.size(); }
  // The lines without an error, of files that grew faster than they could be read.
  double skipped_bytes() const { return skipped_bytes_; }

 private:
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  struct Position {
    std::int64_t offset = 0;
    std::uint32_t line = 1;
  };

  struct Tail {
    TailedLog log;
    Descriptor file;
    Position next;
    LogStream reader;
    std::optional<Time> named;
  };

  static std::int64_t Backlog(Tail& tail);
  // The next piece. Empty when there is no more for now.
  static std::vector<LogEntry> TakeLines(Tail& tail, Time now);
  void Skim(Tail& tail, std::int64_t most_bytes, Time now, const Visitor& visit);

  std::map<FileId, Position> resumed_;
  std::map<FileId, Tail> tails_;
  double skipped_bytes_ = 0;
};

}  // namespace walkdown::inline collect
