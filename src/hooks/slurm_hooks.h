// Slurm's prolog, epilog, controller's epilog and health check.
#pragma once

#include <functional>
#include <string>

#include "base/log.h"
#include "check/options.h"
#include "hooks/slurm_job.h"
#include "hooks/slurm_settings.h"

namespace walkdown::inline hooks {

struct SlurmHook {
  SlurmHookSettings settings;
  CheckOptions check;  // Its host is the node's name in Slurm.
  std::string job;     // These two are from the hook's environment.
  std::string job_nodes;
  std::function<Result<std::vector<Observations>>(const std::string& job)> ask_server;  // May be empty.
  Log log;
};

Result<void> RunHealthCheck(const SlurmHook& hook);
Result<void> RunProlog(const SlurmHook& hook);
Result<void> RunEpilog(const SlurmHook& hook);
Result<void> RunControllerEpilog(const SlurmHook& hook);

}  // namespace walkdown::inline hooks
