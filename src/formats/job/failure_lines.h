#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "formats/job/message.h"
#include "formats/job/torchrun_table.h"
#include "formats/job/traceback.h"

namespace walkdown::inline formats {

// Sorts a job's messages into origins, echoes and clean-up. What a process repeats is told once.
class FailureLines {
 public:
  explicit FailureLines(Sink& sink) : sink_(sink) {}

  // Whether the line is a message, or a part of one. `in_job_log` says that earlier lines were a job's.
  bool Feed(const JobLine& line, bool in_job_log);
  // Whether no message from above may go on in that line.
  bool AtRest(std::uint32_t line) const {
    return tracebacks_.AtRest(line) && (previous_.text.empty() || line != previous_.number + 1);
  }
  // After a step, an error that was told already is news again.
  void NoteProgress();
  // It changes with each error and each new start.
  std::uint64_t told() const { return told_; }

 private:
  // The end of a line whose message may go on in the next one.
  struct Unfinished {
    std::uint32_t number = 0;
    std::string text;
    std::optional<int> task;
    std::optional<int> rank;
    std::string time;
    LogLevel level = LogLevel::kNone;
  };

  std::optional<JobMessage> Classify(const JobLine& line, const std::optional<Tracebacks::Raised>& raised,
                                     bool in_job_log);
  bool ReadContinuation(const JobLine& line);
  void Remember(const JobLine& line, bool is_error);
  void TellTableEntry(const JobLine& line);
  void TellMarker(const JobLine& line, JobMessage message);
  void Tell(const JobLine& line, JobMessage message);
  bool IsRepeat(const JobMessage& message);

  Sink& sink_;
  Tracebacks tracebacks_;
  TorchrunTable table_;
  Unfinished previous_;
  std::unordered_set<std::size_t> said_;  // Since the last step or start.
  std::set<int> force_killed_;            // The processes to which the launcher itself sent SIGKILL.
  bool mpi_tasks_are_ranks_ = true;
  int progress_wanted_ = 0;
  std::optional<MessageClass> last_marker_;
  std::uint64_t told_ = 0;
};

}  // namespace walkdown::inline formats
