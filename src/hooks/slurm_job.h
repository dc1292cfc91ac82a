// A job as its hooks see it, and what they do to it.
#pragma once

#include <string>
#include <vector>

#include "model/observations/observations.h"
#include "schedulers/slurm_commands.h"

namespace walkdown::inline hooks {

// No field is free text of its owner, so none can forge another.
struct HookedJob {
  std::string number;
  std::string id;  // As scontrol takes it. An array's number alone would stand for all its tasks.
  unsigned user = 0;
  unsigned group = 0;
  std::string state;  // How it ended, even while it is still completing.
  bool completing = false;
  std::uint64_t restarts = 0;
  bool can_requeue = false;
  std::string nodes;  // While it completes, those whose epilogs still run.
  std::string start;  // In UTC, as is the end.
  std::string end;

  bool HasFailed() const {
    return state == "FAILED" || state == "TIMEOUT" || state == "NODE_FAIL" || state == "OUT_OF_MEMORY";
  }
  // As sacct would give it.
  Observations AsSource(const std::string& all_nodes) const;
};

Result<HookedJob> AskForJob(const SlurmCommands& slurm, const std::string& number);
// Its standard output, and its standard error where that is another file.
Result<std::vector<std::string>> LogsOfJob(const SlurmCommands& slurm, const HookedJob& job);

// What stands in its AdminComment.
Result<std::string> CommentOfJob(const SlurmCommands& slurm, const HookedJob& job);
bool HasOwnComment(std::string_view comment, const HookedJob& job);
// An administrator's words stay in front.
Result<void> CommentOnJob(const SlurmCommands& slurm, const HookedJob& job, std::string_view answer);

Result<void> RequeueWithout(const SlurmCommands& slurm, const HookedJob& job,
                            const std::vector<std::string>& nodes);

}  // namespace walkdown::inline hooks
