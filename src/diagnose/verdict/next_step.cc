#include "diagnose/verdict/next_step.h"

#include <algorithm>

#include "base/host_list.h"
#include "diagnose/verdict/coverage.h"

namespace walkdown::inline diagnose {
namespace {

// Each is empty when what it would ask for was given.
class Requests {
 public:
  using Request = std::optional<NextStep>;

  Requests(const RuleInput& input, const std::vector<std::string>& blind)
      : input_(input), evidence_(input.evidence), blind_(blind) {}

  Request JobLog() const {
    if (!evidence_.steps.empty() || !evidence_.transports.empty() ||
        std::ranges::any_of(evidence_.failures, std::not_fn(&ProcessFailure::is_state)))
      return std::nullopt;
    return NextStep{"the job's whole output, standard error included",
                    "walkdown explain slurm-JOB.out, or kubectl logs --previous POD | walkdown explain"};
  }

  Request PeerLogs() const {
    std::set<int> heard;
    for (const ProcessFailure* const error : input_.symptom.fatal.all) {
      if (error->rank && error->speaker == Speaker::kJob) heard.insert(*error->rank);
    }
    if (evidence_.job && evidence_.job->size_stated && heard.size() >= evidence_.job->size)
      return std::nullopt;
    const bool only_launcher = std::ranges::all_of(input_.symptom.fatal.all, &ProcessFailure::IsTerminal);
    return NextStep{
        only_launcher ? "what the process printed before it ended: these lines are only its launcher's or "
                        "its scheduler's"
                      : "the output of the rank that stopped first: these lines are from ranks that lost it",
        "add the logs of all hosts, or rerun with torchrun --tee 3 --log-dir DIR and give that folder"};
  }

  static Request WorkerLogs() {
    return NextStep{"the worker's own error, which stands earlier in the output or in its own file",
                    "give the whole output; under Ray, add /tmp/ray/session_latest/logs"};
  }

  Request NcclLog() const {
    if (std::ranges::any_of(evidence_.sources, [](const SourceReport& source) {
          return std::ranges::count(source.formats, "nccl-log") > 0;
        }))
      return std::nullopt;
    return NextStep{"NCCL's own reason, which it prints only when asked", "rerun with NCCL_DEBUG=WARN"};
  }

  Request Recorders() const {
    if (!evidence_.recorders.empty()) return std::nullopt;
    return NextStep{
        "which rank the others waited for",
        "rerun with TORCH_NCCL_TRACE_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1, and add the dumps"};
  }

  Request KernelLogs() const {
    std::vector<std::string> unheard;
    for (const PartIndex host : HostsInScope(evidence_)) {
      if (!evidence_.hosts_with_whole_kernel_log.contains(host) && !input_.graph[host].unnamed)
        unheard.push_back(input_.graph[host].name);
    }
    if (unheard.empty() && !evidence_.hosts_with_whole_kernel_log.empty()) return std::nullopt;
    return NextStep{
        "the whole kernel log of " + (unheard.empty() ? "the job's hosts" : CompressHostList(unheard)),
        "run walkdown collect on each, and add its archive"};
  }

  Request Metrics() const {
    if (blind_.empty() && input_.symptom.pace_measured && !input_.series.PartsWith(Signal::kGpuPower).empty())
      return std::nullopt;
    return NextStep{
        "GPU metrics over the whole time" + (blind_.empty() ? "" : " from " + CompressHostList(blind_)),
        std::ranges::any_of(evidence_.sources, &SourceReport::queried)
            ? "walkdown doctor says why they are absent"
            : "add --prometheus URL"};
  }

  Request OtherTraces() const {
    std::set<PartIndex> traced;
    for (const Work& work : evidence_.work) {
      if (work.IsTraced()) traced.insert(work.part);
    }
    if (traced.empty() || !evidence_.job || input_.symptom.stop ||
        traced.size() >= std::max<std::size_t>(evidence_.job->size, 2))
      return std::nullopt;
    return NextStep{"the traces of the other ranks, since the late one is found by comparing them",
                    "profile every rank over the same steps, and give all their traces"};
  }

  Request RankTimings() const {
    if (!evidence_.collectives.empty() || !evidence_.work.empty() || !input_.symptom.slowdown)
      return std::nullopt;
    return NextStep{"which rank the others wait for",
                    "run the job with NCCL's Inspector plugin, and add its logs"};
  }

 private:
  const RuleInput& input_;
  const Evidence& evidence_;
  const std::vector<std::string>& blind_;
};

}  // namespace

std::optional<NextStep> FindNextStep(const RuleInput& input, const std::vector<std::string>& blind) {
  const Requests ask(input, blind);
  // What was pasted from a node asks for more of that node.
  std::vector<Requests::Request> wanted{ask.OtherTraces(), input.evidence.job || input.evidence.events.empty()
                                                               ? ask.JobLog()
                                                               : ask.KernelLogs()};
  if (const ProcessFailure* const first = input.symptom.fatal.First()) {
    if (first->IsTimeout()) wanted.push_back(ask.Recorders());
    if (first->missing == Missing::kWorkerLog) wanted.push_back(Requests::WorkerLogs());
    if (first->missing == Missing::kNcclLog) wanted.push_back(ask.NcclLog());
    if (first->missing == Missing::kKernelLog) wanted.push_back(ask.KernelLogs());
    if (input.symptom.fatal.origins.empty()) wanted.push_back(ask.PeerLogs());
    wanted.push_back(ask.KernelLogs());
  }
  wanted.insert(wanted.end(), {ask.Metrics(), ask.RankTimings(), ask.KernelLogs()});
  const auto step = std::ranges::find_if(wanted, &Requests::Request::has_value);
  return step == wanted.end() ? std::nullopt : *step;
}

}  // namespace walkdown::inline diagnose
