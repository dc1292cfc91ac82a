// job.time_limit, job.preempted, job.cancelled and host.down. logged_failures.cc finds them.
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

CauseSpec JobTimeLimitCause() {
  return {
      .id = "job.time_limit"_cause,
      .texts = {.predicate = "reached its time limit",
                .needs = kSchedulersWord,
                .confirm = "`sacct -D -j JOB -o State,Elapsed,Timelimit,NodeList` or `kubectl describe pod` "
                           "shows how it ended. It does not disturb the job.",
                .action = "Resume from the last checkpoint, or ask for more time. Drain no host."},
      .owner = Owner::kJob,
      .drain = Drain::kNever,
      .rerun = Rerun::kFailsAgain,
      .shown_by = Telemetry::kJobLog,
      .locus = Locus::kJob,
      .needs = {kJobOutput},
      .classes = {CauseClass::kOutsideEnding}};
}

CauseSpec JobPreemptedCause() {
  return {
      .id = "job.preempted"_cause,
      .texts = {.predicate = "was pre-empted",
                .needs = kSchedulersWord,
                .confirm = "`sacct -D -j JOB -o State,Elapsed,Timelimit,NodeList` or `kubectl describe pod` "
                           "shows how it ended. It does not disturb the job.",
                .action = "Resume from the last checkpoint. Drain no host."},
      .owner = Owner::kPlatform,
      .drain = Drain::kNever,
      .rerun = Rerun::kHelps,
      .shown_by = Telemetry::kJobLog,
      .locus = Locus::kJob,
      .needs = {kJobOutput},
      .classes = {CauseClass::kOutsideEnding}};
}

CauseSpec JobCancelledCause() {
  return {
      .id = "job.cancelled"_cause,
      .texts =
          {.predicate = "was cancelled",
           .needs = kSchedulersWord,
           .confirm =
               "`sacct -D -j JOB -o State%30` names the user who cancelled it. It does not disturb the job.",
           .action = "Find out who or what sent the signal; a closed terminal does too. Drain no host."},
      .owner = Owner::kJob,
      .drain = Drain::kNever,
      .rerun = Rerun::kHelps,
      .shown_by = Telemetry::kJobLog,
      .locus = Locus::kJob,
      .needs = {kJobOutput},
      .classes = {CauseClass::kOutsideEnding}};
}

CauseSpec HostDownCause() {
  return {.id = "host.down"_cause,
          .texts = {.predicate = "went down",
                    .needs = kSchedulersWord,
                    .confirm = "`scontrol show node` gives the reason, and `journalctl -b -1 -k` on the host "
                               "shows its last messages. It does not disturb the job.",
                    .action = "Keep the host out of service, and read its console and its BMC's event log."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kJobLog,
          .locus = Locus::kHost,
          .needs = {kJobOutput},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart},
          .remedy = {.urgency = Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .explains = {{Reach::kDevice, {CauseClass::kFollowsPowerOff}}}};
}

}  // namespace

Rule EndingsRule() {
  return {{JobTimeLimitCause(), JobPreemptedCause(), JobCancelledCause(), HostDownCause()}};
}

}  // namespace walkdown::inline diagnose
