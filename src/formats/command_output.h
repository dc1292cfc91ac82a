#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/job/job_log.h"
#include "formats/section.h"

namespace walkdown::inline formats {

// What one command printed. A job's messages are taken out first, and the rest is sorted by the labels of
// pdsh or srun into a Section for each host or task.
class CommandOutput {
 public:
  CommandOutput(Sink& sink, std::string device);

  void Add(const Line& line);
  void Finish();
  // Whether any line so far was in a known format.
  bool recognised() const;

 private:
  enum class Labels : std::uint8_t { kNone, kHosts, kTasks };

  struct Strand {
    Section section;
    Stamp now;
  };

  // Returns the lines that were held.
  std::vector<HeldLine> ChooseByHead();
  void Route(Line line);
  bool OfferToJob(const Line& line);
  Section& Enter(const std::string& label);

  Sink& sink_;
  std::string device_;
  Stamp started_;
  bool fans_out_;
  std::optional<JobLogParser> job_;  // None for a command that runs no job.
  std::vector<HeldLine> held_;
  std::optional<Labels> labels_;
  bool is_document_ = false;
  std::map<std::string, Strand> strands_;
  Strand* active_ = nullptr;
  std::string active_label_;
};

}  // namespace walkdown::inline formats
