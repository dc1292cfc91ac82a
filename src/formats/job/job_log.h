#pragma once

#include "formats/job/failure_lines.h"
#include "formats/job/nccl_lines.h"
#include "formats/job/quiet_lines.h"
#include "formats/job/step_lines.h"

namespace walkdown::inline formats {

// The output of a job, under any launcher and framework. No header marks it, so it is offered every line that
// is in no document. All its state is its own, so it reads a log in pieces as it does a whole one.
class JobLogParser final : public Parser {
 public:
  explicit JobLogParser(Sink& sink);

  Result<bool> Feed(const Line& line) override;
  bool recognised() const { return recognised_; }

 private:
  bool IsQuiet(const Line& line);
  void NoteIfQuiet(const Line& line);
  bool ReadJson(const Line& line);
  Result<bool> ReadText(std::uint32_t number, std::string_view text);
  Result<bool> Read(const JobLine& line);
  Result<bool> ReadMessage(const JobLine& line);
  bool ReadFailure(const JobLine& line);

  NcclLines nccl_;
  StepLines steps_;
  FailureLines failures_;
  QuietLines quiet_;
  std::string_view unread_;  // The last message that was no error, no bar and none of NCCL's.
  bool unread_by_steps_ = false;
  std::optional<JobLine> glued_;  // The next message of the line that is being read.
  bool recognised_ = false;
};

}  // namespace walkdown::inline formats
