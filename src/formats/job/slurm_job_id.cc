#include "formats/job/slurm_job_id.h"

#include "base/text.h"

namespace walkdown::inline formats {
namespace {

// Slurm's JSON has 0 for no job, and a number with all but one of its bits set for no task.
bool IsSlurmJobNumber(std::string_view text) { return ParseInt64(text) > 0; }
bool IsSlurmTaskNumber(std::string_view text) { return ParseInt(text) >= 0; }

}  // namespace

SlurmJobId SlurmJobId::Shown(std::string_view id, std::string_view raw) {
  SlurmJobId read{.number = std::string(raw)};
  const std::optional<int> leader = ParseInt(Before(id, "+"));
  const std::optional<int> offset = ParseInt(After(id, "+"));
  if (leader && offset) {
    read.leader = Before(id, "+");
    // The components are numbered in one go.
    if (raw.empty()) read.number = std::to_string(std::int64_t{*leader} + *offset);
  } else if (IsSlurmJobNumber(Before(id, "_")) && IsSlurmTaskNumber(After(id, "_"))) {
    read.array = Before(id, "_");
    read.task = After(id, "_");
  } else if (!id.empty()) {
    read.number = id;
  }
  return read;
}

std::string SlurmJobId::Job() const {
  if (IsSlurmJobNumber(leader)) return leader;
  return number.empty() ? OwnName() : number;
}

std::string SlurmJobId::OwnName() const {
  return IsSlurmJobNumber(array) && IsSlurmTaskNumber(task) ? array + "_" + task : number;
}

}  // namespace walkdown::inline formats
