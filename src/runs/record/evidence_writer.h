#pragma once

#include <memory>
#include <set>
#include <string>

#include "collect/sampler.h"
#include "export/encode/encoded_batch.h"
#include "runs/record/device_account.h"

namespace walkdown::inline runs {

// Runs the agent's collectors, and appends each pass to a run's evidence.
class EvidenceWriter {
 public:
  EvidenceWriter(const AgentConfig& config, const Clock& now, std::string path, const TestRun& run,
                 std::string visible_gpus);

  // Also brings the run's hardware and conditions up to date.
  Result<void> Sample(const std::set<int>& pids, bool last, TestRun& run);

 private:
  Result<void> Pass(Duration patience, bool counts);

  std::shared_ptr<const Machine> machine_;
  std::string path_;
  Time start_;
  Sampler sampler_;
  std::unique_ptr<Packer> packer_;
  SharedEnricher enricher_;
  DeviceAccount devices_;
  std::size_t passes_ = 0;
};

}  // namespace walkdown::inline runs
