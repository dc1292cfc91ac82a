// `py-spy dump`. The main thread's innermost frame comes first, and says whether the rank waits for the
// others.
//
//     Process 4411: python train.py
//     Thread 4411 (idle): "MainThread"
//         all_reduce (torch/distributed/distributed_c10d.py:2288)
#include <fmt/format.h>

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"

/// @formats Other inputs
/// - A py-spy dump is joined to its rank by its pid, or by `rank12` in the file's name.

namespace walkdown::inline formats {
namespace {

// Collectives are queued, so a rank usually blocks later, where it next needs a result from its GPU.
bool Waits(std::string_view frame) {
  return ContainsAny(
      frame, {"distributed_c10d.py", "torch/distributed/", "torch/cuda/", "synchronize",
              "_engine_run_backward", "p2p_communication.py", "deepspeed/comm/", "libnccl", "libcuda"});
}

class PySpyParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kProcess(R"(^Process (\d+): )");
    static const Pattern kFrame(R"(^\S.* \(\S+\)$)");
    const std::string_view text = Trim(line.text);
    if (const auto process = text.starts_with("Process ") ? kProcess.Find(text) : std::nullopt) {
      pid_ = ParseInt((*process)[1]);
      in_main_thread_ = false;
      return false;
    }
    if (!pid_) return false;
    if (text.starts_with("Thread ")) {
      in_main_thread_ = text.contains(R"("MainThread")");
      return true;
    }
    if (!in_main_thread_ || !kFrame.Find(text)) return false;
    in_main_thread_ = false;
    const EventDetail event{.kind = Waits(text) ? EventKind::kStackWaiting : EventKind::kStackElsewhere,
                            .pid = pid_,
                            .text = Excerpt(text, 200)};
    sink().Add<EventDetail>({event, sink().Ref(Subject(), line.number), sink().now(), line.number});
    return true;
  }

 private:
  // The process is joined to its rank by its pid, unless the file's name gives the rank of its first dump.
  PartRef Subject() {
    static const Pattern kInFileName(R"(rank[_-]?(\d+))");
    const auto named =
        std::exchange(first_, false) ? kInFileName.Find(FileName(sink().path())) : std::nullopt;
    if (named) return {.kind = RefKind::kRank, .index = ParseInt((*named)[1])};
    return {.kind = RefKind::kJob};
  }

  std::optional<int> pid_;
  bool in_main_thread_ = false;
  bool first_ = true;
};

}  // namespace

const TextFormat kPySpy{.name = "py-spy", .make = MakeParser<PySpyParser>};

}  // namespace walkdown::inline formats
