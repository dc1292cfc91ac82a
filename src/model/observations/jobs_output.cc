#include "model/observations/jobs_output.h"

#include <algorithm>
#include <array>

#include <functional>
#include "base/text.h"

namespace walkdown::inline model {
namespace {

bool IsWrittenByJob(std::string_view format) {
  constexpr auto kFormats =
      std::to_array<std::string_view>({kJobLogFormat, "nccl-log", "nccl-inspector", "nccl-tests", "nccl-ras",
                                       "flight-recorder", "rank-timings", "py-spy", "kineto-trace"});
  return std::ranges::count(kFormats, format) > 0;
}

}  // namespace

bool IsJobsOutput(const SourceReport& source) {
  return std::ranges::any_of(source.formats, IsWrittenByJob) || !JobInLogName(source.path).empty();
}

bool IsNamedAsHostLog(std::string_view path) {
  // Not syslog or messages, to which `logger -t kernel` adds a line for any user.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"kern.log", "kernel.log", "dmesg", "dmesg.txt", "kmsg", "journal", "fabricmanager.log"});
  for (const std::string_view mount : {"/hostfs/", "/host/"}) {
    if (path.starts_with(mount)) path.remove_prefix(mount.size() - 1);
  }
  const bool of_system = (path.starts_with("/var/log/") || path == "/dev/kmsg") &&
                         !ContainsAny(path, {"/pods/", "/containers/", "/../"});
  return (of_system || !path.starts_with('/')) &&
         std::ranges::any_of(kNames, [&](std::string_view name) { return path.ends_with(name); });
}

void KeepWhatAJobKnows(Observations& source) {
  const auto of_work = [&](RefIndex subject) { return source.ref(subject).kind >= RefKind::kProcess; };
  Observations kept{.report = std::move(source.report),
                    .location = std::move(source.location),
                    .job_id = std::move(source.job_id),
                    .ci_run = std::move(source.ci_run),
                    .counts = source.counts,
                    .memberships = std::move(source.memberships),
                    .channels = std::move(source.channels)};
  kept.steps = std::move(source.steps);
  kept.collectives = std::move(source.collectives);
  kept.work = std::move(source.work);
  kept.recorders = std::move(source.recorders);
  kept.benchmarks = std::move(source.benchmarks);
  kept.failures = std::move(source.failures);
  std::ranges::copy_if(source.attributes, std::back_inserter(kept.attributes), [&](const auto& one) {
    return one.detail.trait == Trait::kProperty && of_work(one.subject);
  });
  std::ranges::copy_if(source.events, std::back_inserter(kept.events),
                       [&](const auto& one) { return !one.detail.IsOfHost() && of_work(one.subject); });
  kept.refs = std::move(source.refs);
  kept.ref_lines = std::move(source.ref_lines);
  std::erase_if(kept.report.formats, std::not_fn(IsWrittenByJob));
  if (kept.report.formats.empty()) kept.report.formats.emplace_back(kJobLogFormat);
  source = std::move(kept);
}

}  // namespace walkdown::inline model
