//     [ml@login1 ~]$ pdsh -w node[07-08] dmesg -T
//     node08: [Mon Mar  2 14:03:10 2026] NVRM: Xid ...
#include "formats/command_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/line_prefix.h"

namespace walkdown::inline formats {
namespace {

// A task's number does not name its host, so in a larger job nothing could be done with its tools' output.
constexpr int kMostTasksReadApart = 256;

// `grep -n` prints them as srun does its tasks, but they only rise, and do not start at 0.
bool AreLineNumbers(const std::vector<HeldLine>& lines, std::string_view command) {
  if (ContainsAny(command, {"srun", "mpirun", "mpiexec"})) return false;
  int last = 0;
  for (const HeldLine& line : lines) {
    const std::optional<int> number = WithoutTaskLabel(line.view()).task;
    if (number && *number <= std::exchange(last, *number)) return false;
  }
  return true;
}

}  // namespace

CommandOutput::CommandOutput(Sink& sink, std::string device)
    : sink_(sink),
      device_(std::move(device)),
      started_(sink.now()),
      fans_out_(ContainsAny(sink.command(), {"pdsh ", "clush "})) {
  const bool of_host = RunsHostTool(sink.command());
  if (!of_host) job_.emplace(sink);
  sink.SetSpeaker(of_host ? std::optional(Speaker::kHost) : std::nullopt);
}

void CommandOutput::Add(const Line& line) {
  if (!labels_) {
    // A line may be a whole Prometheus answer, which is too large to copy. Its start is enough to judge by.
    held_.push_back({.number = line.number, .text = std::string(line.text.substr(0, kHeadBytes))});
    if (held_.size() <= kHeadLines && line.text.size() <= kHeadBytes) return;
    std::vector<HeldLine> head = ChooseByHead();
    head.pop_back();
    for (const HeldLine& held : head) Route(held.view());
  }
  Route(line);
}

// A title or a launcher's own message may stand among the labelled lines.
std::vector<HeldLine> CommandOutput::ChooseByHead() {
  const auto share = [&](auto is_labelled) {
    const auto labelled = std::ranges::count_if(held_, is_labelled);
    const auto filled =
        std::ranges::count_if(held_, [](const HeldLine& line) { return !Trim(line.text).empty(); });
    return labelled > 0 && 3 * labelled >= 2 * filled;
  };
  labels_ = Labels::kNone;
  if (share([](const HeldLine& line) { return WithoutTaskLabel(line.view()).task.has_value(); }) &&
      !AreLineNumbers(held_, sink_.command())) {
    labels_ = Labels::kTasks;
  } else if (share([&](const HeldLine& line) { return HostLabel(line.text, fans_out_).has_value(); })) {
    labels_ = Labels::kHosts;
  }
  is_document_ = labels_ == Labels::kNone && FindDocument(held_).format != nullptr;
  return std::exchange(held_, {});
}

void CommandOutput::Finish() {
  for (const HeldLine& line : labels_ ? std::vector<HeldLine>() : ChooseByHead()) Route(line.view());
  Stamp latest = started_;
  std::optional<std::uint32_t> unknown;
  for (auto& [label, strand] : strands_) {
    Enter(label).Finish();
    if (sink_.now().reading > latest.reading || label.empty()) latest = sink_.now();
    if (!unknown) unknown = strand.section.unknown();
  }
  sink_.SetClock(latest);
  // A task's number does not say which host it ran on. With one task, that is the host of the file.
  if (labels_ == Labels::kTasks && strands_.size() - strands_.count("") == 1)
    sink_.RenameDevice(strands_.rbegin()->first, device_);
  if (recognised() || !unknown) return;
  // Neither the line nor the command's arguments are quoted: what was not read may be a file of secrets.
  const std::string_view name = CommandName(sink_.command());
  sink_.Report(*unknown, name.empty()
                             ? "no known format starts here"
                             : fmt::format("the output of `{}` is in no known format", Excerpt(name)));
}

bool CommandOutput::recognised() const {
  return (job_ && job_->recognised()) ||
         std::ranges::any_of(strands_, [](const auto& entry) { return entry.second.section.recognised(); });
}

bool CommandOutput::OfferToJob(const Line& line) {
  if (!job_) return false;
  const Result<bool> taken = job_->Feed(line);
  if (!taken) sink_.Report(taken.error());
  if (job_->recognised()) sink_.SetSpeaker(Speaker::kJob);
  return taken.value_or(true);
}

void CommandOutput::Route(Line line) {
  if (!is_document_ && OfferToJob(line)) return;
  if (!is_document_) line.text = WithoutQuoteMarks(line.text);
  std::string label;
  if (labels_ == Labels::kTasks) {
    line = WithoutTaskLabel(line);
    if (line.task >= kMostTasksReadApart && job_ && job_->recognised()) return;
    if (line.task) label = fmt::format("unknown-task{}", *line.task);
  } else if (const auto host = labels_ == Labels::kHosts ? HostLabel(line.text, fans_out_) : std::nullopt) {
    label = *host;
    line.text.remove_prefix(std::min(label.size() + 2, line.text.size()));
  }
  Enter(label).Add(line);
}

Section& CommandOutput::Enter(const std::string& label) {
  if (active_ != nullptr && label == active_label_) return active_->section;
  if (active_ != nullptr) active_->now = sink_.now();
  active_label_ = label;
  auto found = strands_.find(label);
  if (found == strands_.end()) {
    // A job's script may print a table or some JSON, and then its log.
    const auto beside_document = [this](const Line& line) { return is_document_ && OfferToJob(line); };
    found = strands_.emplace(label, Strand{Section(sink_, beside_document), started_}).first;
  }
  active_ = &found->second;
  sink_.SetDevice(label.empty() ? device_ : label);
  sink_.SetClock(active_->now);
  return active_->section;
}

}  // namespace walkdown::inline formats
