#include "resolve/timeline/hearsay.h"

#include <fmt/format.h>

#include <algorithm>

namespace walkdown::inline resolve {
namespace {

bool HasFormat(const Observations& source, std::string_view format) {
  return std::ranges::count(source.report.formats, format) > 0;
}

bool HasOwnEvidence(const Evidence& evidence, const Event& event) {
  const auto heard = [&](PartIndex host) { return evidence.hosts_with_whole_kernel_log.contains(host); };
  const std::optional<PartIndex> host = evidence.graph.HostOf(event.part);
  if (host && !evidence.graph[*host].unnamed)
    return heard(*host) || !evidence.series.Of(event.part, Signal::kLastXid).empty();
  return evidence.job && !evidence.job->hosts.empty() && std::ranges::all_of(evidence.job->hosts, heard);
}

}  // namespace

Speaker SpeakerOf(const Observations& source) {
  const bool of_job = HasFormat(source, "job-log") || HasFormat(source, "nccl-log") ||
                      !JobInLogName(source.report.path).empty();
  return of_job ? Speaker::kJob : Speaker::kHost;
}

Speaker SpeakerOf(const Observations& source, const EventDetail& event) {
  // A job can print a prompt too.
  if (!JobInLogName(source.report.path).empty()) return Speaker::kJob;
  return event.said_by ? *event.said_by : SpeakerOf(source);
}

void NoteKernelLogs(const Source& source, const PartTable& parts, const Clocks& clocks, Evidence& evidence) {
  const Observations& said = source.said;
  if (source.of_another_job || !HasFormat(said, "kernel-log")) return;
  const auto of_host = [&](const auto& event) { return SpeakerOf(said, event.detail) == Speaker::kHost; };
  if (SpeakerOf(said) == Speaker::kJob && std::ranges::none_of(said.events, of_host)) return;
  // Collecting a job's files takes a while.
  constexpr Duration kCollecting = 15min;
  const std::optional<Time> taken = clocks.Correct(said.kernel_log_taken, {});
  bool& cut_short = evidence.sources[source.number].cut_short;
  if (taken && evidence.job && evidence.window)
    cut_short =
        cut_short || *taken + kCollecting < std::min(evidence.window->to, evidence.job->Lifetime().to);
  // A log that was followed as it was written has no end, and no gaps.
  bool followed = !said.report.is_text;
  for (const auto& [event, subject, stamp, line] : said.events) {
    const std::optional<PartIndex> host =
        event.kind == EventKind::kLogEnd ? parts.Get(source, subject) : std::nullopt;
    followed = followed && !host;
    if (host && !cut_short && event.weight == Weight::kClear)
      evidence.hosts_with_whole_kernel_log.insert(*host);
  }
  for (std::size_t i = 0; i < said.refs.size() && !cut_short; ++i) {
    const std::optional<PartIndex> host = parts.Get(source, static_cast<RefIndex>(i));
    if (!host || said.refs[i].kind != RefKind::kHost) continue;
    evidence.hosts_with_kernel_log.insert(*host);
    if (followed) evidence.hosts_with_whole_kernel_log.insert(*host);
  }
}

void DropHearsay(Evidence& evidence) {
  std::map<std::uint32_t, std::uint32_t> last_steps;  // The line, by source.
  for (const Step& step : evidence.steps)
    last_steps[step.origin.source] = std::max(last_steps[step.origin.source], step.origin.line);
  // The logs that end in an error are left out.
  for (const ProcessFailure& failure : evidence.failures) {
    const auto last = last_steps.find(failure.origin.source);
    if (failure.IsError() && last != last_steps.end() && failure.origin.line > last->second)
      last_steps.erase(last);
  }
  std::optional<Origin> first;
  std::erase_if(evidence.events, [&](const Event& event) {
    const bool quoted = event.voice.speaker == Speaker::kJob && evidence.graph.DeviceOf(event.part) &&
                        evidence.graph[event.part].kind != PartKind::kRank && event.IsOfHost();
    if (!quoted || !(last_steps.contains(event.origin.source) || HasOwnEvidence(evidence, event)))
      return false;
    if (!first) first = event.origin;
    return true;
  });
  if (first)
    evidence.notes.push_back(
        fmt::format("{} looks like a kernel's line, but stands in a job's output, so it accuses nothing.",
                    Cite(evidence, *first)));
}

}  // namespace walkdown::inline resolve
