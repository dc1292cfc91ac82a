// One rank's trace from PyTorch's profiler. It is read an event at a time, since it may be of any size.
//
//     {"distributedInfo": {"rank": 2, "world_size": 4}, "host_name": "node01", "traceEvents": [
//       {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#5", "pid": 7, "tid": 7, "ts": 1.5, "dur":
//       290.1},
//       {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "ts": 9.5,
//       "dur": 70.2,
//        "args": {"correlation": 41, "Collective name": "allreduce", "Process Group Name": "0"}}]}
#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/job/loose_json.h"
#include "formats/job/trace_spans.h"
#include "formats/pattern.h"
#include "formats/registry.h"

/// @formats Other inputs
/// - A profiler trace is plain or gzipped UTF-8. It is read as a stream, and one that was cut gives the steps
///   before the cut.

namespace walkdown::inline formats {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// It borrows from the stream.
struct TraceEvent {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  double start = 0;
  double length = 0;
  std::string_view correlation;
  std::string_view collective;
  std::string_view group;
  std::string_view group_ranks;
};

void ReadEventArguments(LooseJson& json, TraceEvent& event) {
  while (const std::optional<std::string_view> key = json.Key()) {
    const std::string_view value = json.Scalar();
    if (key == "correlation") event.correlation = value;
    if (key == "Collective name") event.collective = value;
    if (key == "Process Group Name") event.group = value;
    if (key == "Process Group Ranks") event.group_ranks = value;
  }
}

TraceEvent ReadTraceEvent(LooseJson& json) {
  TraceEvent event;
  while (const std::optional<std::string_view> key = json.Key()) {
    if (key == "args" && json.Take('{')) {
      ReadEventArguments(json, event);
    } else if (key == "ts" || key == "dur") {
      (key == "ts" ? event.start : event.length) = json.Number().value_or(0);
    } else {
      const std::string_view value = json.Scalar();
      if (key == "ph") event.phase = value;
      if (key == "cat") event.category = value;
      if (key == "name") event.name = value;
      if (key == "pid") event.process = value;
      if (key == "tid") event.thread = value;
    }
  }
  return event;
}

class KinetoReader {
 public:
  KinetoReader(ByteStream& stream, Sink& sink) : stream_(stream), sink_(sink) {}

  void Read() {
    if (stream_.Peek(kByteOrderMark.size()) == kByteOrderMark) stream_.Take(kByteOrderMark.size());
    bool whole = ReadPiece([](LooseJson& json) { json.Take('{'); });
    while (whole && !done_)
      whole = ReadPiece([this](LooseJson& json) { in_events_ ? ReadEvent(json) : ReadMember(json); });
    if (!whole) {
      sink_.Report(line_, "the trace stops early, or has an event of over 16 MiB");
      sink_.MarkCutShort();
      // Kineto writes the GPU's events last, so what there is would show a rank that does nothing.
      if (!events_ended_) return;
    }
    Tell();
  }

 private:
  // Gives `read` more and more of the stream, until it no longer runs out. So it must change nothing when it
  // does.
  template <typename Reader>
  bool ReadPiece(Reader read) {
    constexpr std::size_t kLongestPiece = std::size_t{16} << 20U;
    for (std::size_t size = 4096; size <= kLongestPiece; size *= 2) {
      const std::string_view text = stream_.Peek(size);
      LooseJson json(text);
      read(json);
      if (!json.ran_out()) {
        line_ += static_cast<std::uint32_t>(std::ranges::count(stream_.Take(json.consumed()), '\n'));
        return true;
      }
      if (text.size() < size) break;
    }
    return false;
  }

  void ReadMember(LooseJson& json) {
    const std::optional<std::string_view> key = json.Key();
    if (key == "traceEvents" && json.Take('[')) {
      in_events_ = true;
    } else if (key == "distributedInfo" && json.Take('{')) {
      while (const std::optional<std::string_view> field = json.Key()) {
        const std::optional<int> number = ParseInt(json.Scalar());
        if (field == "rank") rank_ = number;
        if (field == "world_size") world_size_ = number;
      }
    } else if (key) {
      const std::string_view value = json.Scalar();
      if (key == "host_name") host_ = value.substr(0, 253);
    } else {
      done_ = !json.ran_out();
    }
  }

  void ReadEvent(LooseJson& json) {
    if (json.Take(']')) {
      in_events_ = false;
      events_ended_ = true;
    } else if (json.Take('{')) {
      const TraceEvent event = ReadTraceEvent(json);
      if (!json.ran_out()) Add(event);
    } else if (!json.Take(',') && !json.Take('}')) {
      json.Scalar();
    }
  }

  std::uint32_t Intern(std::string_view name) {
    constexpr std::size_t kLongestName = 200;
    // Compilers generate a few thousand kernels. Names beyond these share one.
    constexpr std::size_t kMostNames = 100'000;
    name = name.substr(0, kLongestName);
    if (spans_.names.size() >= kMostNames && !positions_.contains(name)) name = "other";
    if (const auto known = positions_.find(name); known != positions_.end()) return known->second;
    const auto position = static_cast<std::uint32_t>(spans_.names.size());
    positions_.emplace(spans_.names.emplace_back(name), position);
    return position;
  }

  void AddKernel(const TraceEvent& event, TraceSpan span) {
    span.key = static_cast<std::uint32_t>(ParseInt64(event.correlation).value_or(0));
    if (!ContainsAny(event.name.substr(0, 32), {"nccl", "rccl"})) {
      span.name = Intern(event.name);
      spans_.kernels.push_back(span);
      return;
    }
    // A send waits for one peer, and a pipeline's stages do that by design. All-to-all uses the same kernel.
    if (event.name.contains("SendRecv") && !event.collective.contains("all")) return;
    // Older traces name no group. Their ranks all run one program, so the kernel's name stands for it.
    span.name = Intern(event.group.empty() ? std::string(Before(event.name, "("))
                                           : fmt::format("{} {}", event.group, event.group_ranks));
    spans_.gpu_collectives.push_back(span);
  }

  void AddHostSpan(const TraceEvent& event, TraceSpan span) {
    if (!pid_) pid_ = ParseInt(event.process);
    if (event.name.starts_with("ProfilerStep#")) {
      if (const std::optional<int> number = ParseInt(After(event.name, "#")); number >= 0)
        spans_.steps.emplace(*number, span);
    } else if (event.name.starts_with("gloo:")) {
      span.name = Intern("gloo");
      if (!ContainsAny(event.name, {"send", "recv"})) spans_.host_collectives.push_back(span);
    } else if (event.name.contains("DataLoader") ||
               (event.category == "user_annotation" &&
                ContainsAny(event.name, {"data_load", "dataload", "get_batch"}))) {
      spans_.loading.push_back(span);
    } else if (event.category != "user_annotation" && spans_.kernels.empty() &&
               !event.name.starts_with("c10d::")) {
      span.name = Intern(event.name);
      span.key = Intern(event.thread);
      spans_.operators.push_back(span);
    }
  }

  // Older traces have the categories Kernel, Operator and Runtime.
  void Add(const TraceEvent& event) {
    constexpr double kLatestMicroseconds = 1e17;
    if (event.phase != "X" || event.start <= 0 || event.start > kLatestMicroseconds || event.length < 0 ||
        !IsPossibleLength(FromSeconds(event.length / 1e6) * 2))
      return;
    const TraceSpan span{.start = event.start, .length = static_cast<float>(event.length), .line = line_};
    const std::string_view category = event.category;
    if (category == "kernel" || category == "Kernel") {
      AddKernel(event, span);
    } else if (category == "cpu_op" || category == "user_annotation" || category == "Operator") {
      AddHostSpan(event, span);
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
      if (const std::optional<std::int64_t> correlation = ParseInt64(event.correlation))
        spans_.launches.emplace_back(static_cast<std::uint32_t>(*correlation), event.start);
    }
  }

  void Tell() {
    static const Pattern kRankInName(R"((?i)rank[-_]?(\d{1,7}))");
    if (const auto named = rank_ ? std::nullopt : kRankInName.Find(FileName(sink_.path())))
      rank_ = ParseInt((*named)[1]);
    if (!rank_ || !IsRank(*rank_, world_size_.value_or(kLargestCommunicator))) {
      sink_.Report(
          1,
          "the trace gives no rank: expected one in its distributedInfo, or a file name such as rank3.json");
      return;
    }
    const RefIndex rank = sink_.Ref({.kind = RefKind::kRank, .index = rank_}, 1);
    if (world_size_) {
      const RefIndex process =
          host_.empty() ? rank : sink_.Ref({.kind = RefKind::kProcess, .device = host_, .pid = pid_}, 1);
      sink_.Add<Membership>({{.rank = *rank_, .size = *world_size_}, process, {}, 1});
    }
    positions_.clear();
    TracedSteps steps = SumSteps(std::move(spans_));
    if (steps.work.empty()) sink_.Report(line_, "the trace has no kernel and no operator");
    for (Reported<WorkDetail>& work : steps.work) {
      work.subject = rank;
      sink_.Add(std::move(work));
    }
    for (Reported<CollectiveDetail>& collective : steps.collectives) {
      collective.subject = rank;
      collective.detail.member = *rank_;
      collective.detail.members = world_size_.value_or(*rank_ + 1);
      sink_.Add(collective);
    }
    sink_.counts().collectives += steps.collectives.size();
  }

  ByteStream& stream_;
  Sink& sink_;
  std::uint32_t line_ = 1;
  bool in_events_ = false;
  bool events_ended_ = false;
  bool done_ = false;
  std::optional<int> rank_;
  std::optional<int> world_size_;
  std::optional<int> pid_;
  std::string host_;
  TraceSpans spans_;
  absl::flat_hash_map<std::string_view, std::uint32_t> positions_;  // In spans_.names.
};

// Eight GPUs' properties may fill the head before the events begin.
bool ClaimsKineto(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  return Trim(head).starts_with('{') &&
         ContainsAny(head, {R"("traceEvents")", R"("deviceProperties")", R"("distributedInfo")"});
}

void ReadKineto(ByteStream& stream, Sink& sink) { KinetoReader(stream, sink).Read(); }

}  // namespace

// Its names and arguments may hold anything.
const BinaryFormat kKinetoTrace{"kineto-trace", ClaimsKineto, ReadKineto, Kept::kRecords};

}  // namespace walkdown::inline formats
