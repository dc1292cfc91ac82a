// job.exception, job.gpu_oom and job.crash. logged_failures.cc finds them.
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

CauseSpec JobExceptionCause() {
  return {.id = "job.exception"_cause,
          .texts =
              {.predicate = "raised an error",
               .needs = kWholeLog,
               .confirm =
                   "Run the same code and data on other hosts: the same error returns. This needs a restart.",
               .action = "Fix the error in the job's code, data or arguments. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kRank,
          .needs = {kJobOutput}};
}

CauseSpec JobGpuOomCause() {
  return {.id = "job.gpu_oom"_cause,
          .texts = {.predicate = "ran out of GPU memory",
                    .needs = kWholeLog,
                    .confirm = "`nvidia-smi` on the host shows whether another process holds memory on that "
                               "GPU. It does not disturb the job.",
                    .action = "Lower the batch size, the sequence length or the memory that the job "
                              "reserves, or shard the model further. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kRank,
          .needs = {kJobOutput}};
}

CauseSpec JobCrashCause() {
  return {.id = "job.crash"_cause,
          .texts = {.predicate = "crashed",
                    .needs = kWholeLog,
                    .confirm = "Rerun with PYTHONFAULTHANDLER=1, or open the core file, to see where it "
                               "crashed. This needs a restart.",
                    .action = "Send the stack to the job's owner, and check the versions of its compiled "
                              "extensions. Drain no host, unless different jobs keep crashing on it."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kRank,
          .needs = {kJobOutput}};
}

}  // namespace

Rule JobErrorsRule() { return {{JobExceptionCause(), JobGpuOomCause(), JobCrashCause()}}; }

}  // namespace walkdown::inline diagnose
