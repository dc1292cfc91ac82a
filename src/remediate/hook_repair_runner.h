#pragma once

#include <functional>

#include "remediate/surroundings.h"

namespace walkdown::inline remediate {

// Runs the configured hooks, each in a process of its own that outlives the server and leaves its outcome in
// a folder: FOLDER/PLAN/NUMBER-ACTION. The plan's evidence is beside them.
class HookRepairRunner : public RepairRunner {
 public:
  struct Aids {
    // Files by their names.
    std::function<Result<std::map<std::string, std::string>>(const Plan&)> evidence;
    std::function<void(const Plan&, Time until)> excuse;
  };

  HookRepairRunner(const std::string& folder, Aids aids);

  Result<std::string> SaveEvidence(const Plan& plan) override;
  Result<void> Start(const Plan& plan, const Hook& hook) override;
  TaskState Poll(const Plan& plan) override;
  void Excuse(const Plan& plan, Time until) override { aids_.excuse(plan, until); }

  void KeepOnly(const std::function<bool(std::int64_t plan)>& wanted) const;

 private:
  std::string FolderOf(const Plan& plan) const;
  std::string TaskOf(const Plan& plan) const;

  std::string folder_;
  Aids aids_;
};

// The hook's command with its placeholders filled in. A value that is not plain is refused.
Result<std::vector<std::string>> CommandFor(const Hook& hook, const Plan& plan);

// That process: `walkdown remediate perform FOLDER`. It returns once the task is claimed, and a child goes
// on.
Result<void> PerformTask(const std::string& folder);

}  // namespace walkdown::inline remediate
