#pragma once

#include <string>
#include <string_view>

namespace walkdown::inline formats {

// Before a job's id. Without -D, sacct hides each run before a requeue, and these fields hold no free text.
inline constexpr std::string_view kSacctOfJob = "sacct -D -P -o JobID,JobIDRaw,State,Start,End,NodeList -j";

// Slurm gives each array task, and each component of a heterogeneous job, a number of its own. Its logs and
// its environment have that number, while sacct and squeue show "4471_3" or "4471+1".
struct SlurmJobId {
  std::string number;  // Empty when a table leaves out JobIDRaw.
  std::string array;
  std::string task;
  std::string leader;  // The first component of its heterogeneous job.

  // From the columns JobID and JobIDRaw, of which either may be empty.
  static SlurmJobId Shown(std::string_view id, std::string_view raw);

  // The id of the job's record.
  std::string Job() const;
  // The name of the record's subject. Where it differs, resolve takes it as another name of the job.
  std::string OwnName() const;
};

}  // namespace walkdown::inline formats
