// A plain file is a transcript of one command with no prompt. The output of a command that ran on many hosts
// is sorted by its labels:
//
//     root@node06:~# nvidia-smi -L
//     GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5f8e...)
//     [ml@login1 ~]$ pdsh -w node[07-08] dmesg -T
//     node08: [Mon Mar  2 14:03:10 2026] NVRM: Xid ...
#include "formats/text_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/section.h"

namespace walkdown {
namespace {

class CommandOutput {
 public:
  CommandOutput(Sink& sink, std::string device)
      : sink_(sink),
        device_(std::move(device)),
        started_(sink.now()),

        first_event_(sink.out().events.size()),
        fans_out_(ContainsAny(sink.command(), {"pdsh ", "clush "})) {}

  void Add(const Line& line) {
    if (!labels_) {
      // A line may be a whole Prometheus answer, which is too large to copy. Its start is enough to judge by.
      held_.push_back({.number = line.number, .text = std::string(line.text.substr(0, kHeadBytes))});
      if (held_.size() <= kHeadLines && line.text.size() <= kHeadBytes) return;
      ChooseLabels();
      held_.pop_back();
      Release();
    }
    Route(line);
  }

  void Finish() {
    if (!labels_) ChooseLabels();
    Release();
    Stamp latest = started_;
    bool recognised = false;
    std::optional<HeldLine> unknown;
    for (auto& [label, strand] : strands_) {
      Enter(label).Finish();
      if (sink_.now().reading > latest.reading || label.empty()) latest = sink_.now();
      recognised = recognised || strand.section.recognised();
      if (!unknown) unknown = strand.section.unknown();
    }
    sink_.SetClock(latest);
    if (strands_.size() > 1)
      std::ranges::stable_sort(std::span(sink_.out().events).subspan(first_event_), {},
                               &Reported<EventDetail>::line);
    // A task's number does not say which host it ran on. With one task, that is the host of the file.
    if (labels_ == Labels::kTasks && strands_.size() - strands_.count("") == 1)
      sink_.RenameDevice(strands_.rbegin()->first, device_);
    if (recognised || !unknown) return;
    sink_.Report(unknown->number,
                 sink_.command().empty()
                     ? fmt::format(R"(no known format starts with "{}")", Excerpt(unknown->text))
                     : fmt::format("the output of `{}` is in no known format", Excerpt(sink_.command())));
  }

 private:
  enum class Labels : std::uint8_t { kNone, kHosts, kTasks };

  struct Strand {
    Section section;
    Stamp now;
  };

  // A title or a launcher's own message may stand among the labelled lines.
  void ChooseLabels() {
    const auto share = [&](auto is_labelled) {
      const auto labelled = std::ranges::count_if(held_, is_labelled);
      const auto filled =
          std::ranges::count_if(held_, [](const HeldLine& line) { return !Trim(line.text).empty(); });
      return labelled > 0 && 3 * labelled >= 2 * filled;
    };
    labels_ = Labels::kNone;
    if (share([](const HeldLine& line) { return WithoutTaskLabel(line.view()).task.has_value(); })) {
      labels_ = Labels::kTasks;
    } else if (share([&](const HeldLine& line) { return HostLabel(line.text, fans_out_).has_value(); })) {
      labels_ = Labels::kHosts;
    }
  }

  void Release() {
    for (const HeldLine& line : std::exchange(held_, {})) Route(line.view());
  }

  void Route(Line line) {
    std::string label;
    if (labels_ == Labels::kTasks) {
      line = WithoutTaskLabel(line);
      if (line.task) label = fmt::format("unknown-task{}", *line.task);
    } else if (const auto host = labels_ == Labels::kHosts ? HostLabel(line.text, fans_out_) : std::nullopt) {
      label = *host;
      line.text.remove_prefix(std::min(label.size() + 2, line.text.size()));
    }
    Enter(label).Add(line);
  }

  Section& Enter(const std::string& label) {
    if (active_ != nullptr && label == active_label_) return active_->section;
    if (active_ != nullptr) active_->now = sink_.now();
    active_label_ = label;
    active_ = &strands_.try_emplace(label, Strand{Section(sink_), started_}).first->second;
    sink_.SetDevice(label.empty() ? device_ : label);
    sink_.SetClock(active_->now);
    return active_->section;
  }

  Sink& sink_;
  std::string device_;
  Stamp started_;

  std::size_t first_event_;
  bool fans_out_;
  std::vector<HeldLine> held_;
  std::optional<Labels> labels_;
  std::map<std::string, Strand> strands_;
  Strand* active_ = nullptr;
  std::string active_label_;
};

}  // namespace

void ReadText(ByteStream& stream, Sink& sink) {
  if (stream.Peek(3) == "\xef\xbb\xbf") stream.Take(3);
  std::string prompt_device;
  std::string device;
  auto output = std::make_unique<CommandOutput>(sink, device);
  std::string plain;
  std::uint32_t number = 0;
  // A label may hold a carriage return, so one ends a line only in a file with no line feeds.
  const std::string_view head = Trim(stream.Peek(kHeadBytes));
  const char terminator = head.contains('\r') && !head.contains('\n') ? '\r' : '\n';
  while (const std::optional<std::string_view> raw = stream.TakeLine(terminator)) {
    std::string_view text = *raw;
    ++number;
    while (text.ends_with('\r')) text.remove_suffix(1);
    if (text.contains('\x1b') || text.contains('\xa0')) {
      plain = PlainText(text);
      text = plain;
    }
    const std::optional<Prompt> prompt = ParsePrompt(text);
    if (!prompt && !text.starts_with("```") && !text.starts_with("~~~")) {
      output->Add({.number = number, .text = text});
      continue;
    }
    output->Finish();
    if (prompt) {
      if (!prompt->device.empty()) prompt_device = prompt->device;
      sink.SetCommand(prompt->command);
      device = RemoteDevice(prompt->command);
      if (device.empty()) device = prompt_device;
    }
    output = std::make_unique<CommandOutput>(sink, device);
  }
  output->Finish();
  if (stream.failure()) {
    // The caller says why.
    if (number > 0) sink.Report(number, "the file ends early here");
  } else if (sink.out().report.formats.empty() && sink.out().report.problems.empty()) {
    sink.Report(0, "the file holds no output");
  }
}

}  // namespace walkdown
