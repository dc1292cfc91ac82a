#pragma once

#include <map>

#include "model/observations/observations.h"
#include "schedulers/slurm_history.h"

namespace walkdown::inline cli {

// Finds and reads the logs of Slurm's jobs, with the caller's rights.
class SlurmLogs {
 public:
  explicit SlurmLogs(std::map<std::string, SlurmLogPlace> places) : places_(std::move(places)) {}

  // Where none is found, it gives a refused source that says where it looked.
  std::vector<Observations> Read(const std::string& job);

 private:
  using ByNumber = std::multimap<std::string, std::string>;

  std::vector<std::string> Find(const std::string& job, const SlurmLogPlace& place);
  const ByNumber& LogsUnder(const std::string& folder);

  std::map<std::string, SlurmLogPlace> places_;
  std::map<std::string, ByNumber> searched_;
};

}  // namespace walkdown::inline cli
