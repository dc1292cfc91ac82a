// `nvidia-smi -L`, and `nvidia-smi nvlink -s` and `-e`, which add lines under each GPU:
//
//     GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5f8e...)
//          Link 0: 26.562 GB/s
//          Link 1: Replay Errors: 0
//     GPU 1: NVIDIA H100 80GB HBM3 (UUID: GPU-77c1...)
//     NVML: Unable to retrieve NVLink information as all links are inActive
#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/gpu/nvidia_smi_errors.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

// Training a link and resetting its peer leave a few errors. A healthy link does not collect this many.
constexpr double kSmiManyLinkErrors = 1000;
constexpr double kSmiManyLinkRecoveries = 10;

// The counters' names differ between NVLink generations.
std::optional<Signal> NvlinkCounter(const std::string& name) {
  if (name.contains("replay")) return Signal::kNvlinkReplays;
  if (name.contains("recovery")) return Signal::kNvlinkRecoveries;
  if (name.contains("crc") || name == "rx errors" || name.contains("integrity"))
    return Signal::kNvlinkCrcErrors;
  return std::nullopt;
}

// A card has links only where someone fitted a bridge. These modules have theirs in the board.
bool IsSmiModelOnBoard(std::string_view model) {
  return ContainsAny(model, {"SXM", "HBM3", "H200", "H800", "H20", "B200", "B300"}) &&
         !ContainsAny(model, {"NVL", "PCIe"});
}

class SmiListParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kGpu(R"(^GPU\s+(\d+):\s+(.*?)\s+\(UUID:\s+([^)]+)\))");
    static const Pattern kGpuStart(R"(^GPU \d+: NVIDIA)");
    const std::string_view text = GpuToolText(line.text);
    count_.NoteIfUnreachable(text);
    if (text.starts_with("Link ")) return ReadLink(line, text);
    if (text.starts_with("NVML: ") && Lower(text).contains("all links are inactive")) {
      has_links_ = true;
      if (gpu_) links_[*gpu_].inactive = Quoted{std::string(text), line.number};
      return true;
    }
    if (!text.starts_with("GPU ")) return false;
    if (const auto match = kGpu.Find(text)) {
      const std::optional<int> index = ParseInt((*match)[1]);
      const RefIndex gpu =
          GpuOrItsHost({.name = SmiIdentifier((*match)[3]), .index = index}, line.number, sink());
      sink().Add<Attribute>({{Trait::kModel, SmiIdentifier((*match)[2])}, gpu});
      if (index) count_.NoteListed(*index, line.number);
      if (text.contains("GPU requires reset")) ReportGpuState(kGpuNeedsReset, gpu, text, line.number, sink());
      links_[gpu].on_board = IsSmiModelOnBoard((*match)[2]);
      gpu_ = gpu;
      return true;
    }
    if (!kGpuStart.Find(text)) return false;
    gpu_.reset();
    cut_ = true;
    return line.Malformed(text, "'GPU n: model (UUID: ...)'");
  }

  void Finish() override {
    // The links of eight GPUs fill screens, so people paste only some.
    if (!has_links_ && !cut_) count_.Report(sink());
    JudgeInactiveLinks();
    JudgeCounts();
  }

 private:
  struct Quoted {
    std::string text;
    std::uint32_t line = 0;
  };
  struct Links {
    bool on_board = true;
    bool active = false;
    bool listed = false;  // Each link has a line of its own.
    std::optional<Quoted> inactive;
  };

  Result<bool> ReadLink(const Line& line, std::string_view text) {
    const std::optional<int> number = ParseInt(Before(text.substr(5), ":"));
    const std::string_view body = Trim(After(text, ":"));
    const std::string name = Lower(Before(body, ":"));
    const bool inactive = name.contains("inactive");
    const std::optional<double> speed = body.ends_with("GB/s") ? ParseQuantity(body) : std::nullopt;
    const std::optional<Signal> counter = NvlinkCounter(name);
    if (!number || !(gpu_ || inactive || speed || counter)) return false;
    has_links_ = true;
    // Without its GPU's line, a link is one of the host's.
    const RefIndex owner = gpu_ ? *gpu_ : sink().Ref({}, line.number);
    PartRef keys = sink().ref(owner);
    keys.kind = RefKind::kNvlink;
    keys.link = number;
    const RefIndex link = gpu_ ? sink().Ref(std::move(keys), line.number) : owner;
    if (inactive || speed) {
      Links& links = links_[owner];
      links.listed = true;
      links.active = links.active || !inactive;
      if (inactive) links.inactive = Quoted{std::string(text), line.number};
      if (gpu_) sink().Sample(link, Signal::kNvlinkSpeed, speed.value_or(0) * 1e9, line.number);
    } else if (counter) {
      const std::string_view digits = Trim(After(body, ":"));
      const std::optional<double> count = ParseQuantity(digits);
      if (!count && digits != "N/A") return line.Malformed(digits, "a count");
      if (count && gpu_) sink().Sample(link, *counter, *count, line.number, name, sink().now());
      NoteCount(link, *counter, count.value_or(0), {std::string(text), line.number});
    }
    return true;
  }

  // A dated count is one of two readings, and the rules judge its rate.
  void NoteCount(RefIndex link, Signal counter, double count, Quoted quoted) {
    const double many = counter == Signal::kNvlinkRecoveries ? kSmiManyLinkRecoveries : kSmiManyLinkErrors;
    std::optional<Quoted>& errors = errors_[link];
    if (!errors && count >= many && sink().now().base == ClockBase::kNone) errors = std::move(quoted);
  }

  // The rule for link speeds compares the links that are listed, on GPUs that have neighbours.
  void JudgeInactiveLinks() {
    const auto active = static_cast<std::size_t>(
        std::ranges::count_if(links_, [](const auto& entry) { return entry.second.active; }));
    for (const auto& [gpu, links] : links_) {
      const std::optional<Quoted>& inactive = links.inactive;
      if (!inactive || !links.on_board) continue;
      const bool odd_one = 2 * active > links_.size() && links_.size() > 1;
      // A virtual machine that is given one GPU has none of its links.
      const bool lone = links_.size() == 1 && !links.active;
      if (lone || (odd_one && links.listed)) continue;
      ReportGpuState({"nvlink.down"_cause, odd_one ? Weight::kProof : Weight::kSymptom,
                      odd_one ? "has no active NVLink, unlike its neighbours" : "has inactive NVLinks"},
                     gpu, inactive->text, inactive->line, sink());
    }
  }

  // One reading does not say when the errors came, so it drains nothing.
  void JudgeCounts() {
    const auto bad = static_cast<std::size_t>(
        std::ranges::count_if(errors_, [](const auto& entry) { return entry.second.has_value(); }));
    for (const auto& [link, errors] : errors_) {
      if (!errors) continue;
      sink().Condition(link, "nvlink.degraded"_cause,
                       2 * bad < errors_.size() ? Weight::kMinor : Weight::kSymptom,
                       SingleSpaced(errors->text), errors->line, "has counted many NVLink errors");
    }
  }

  std::optional<RefIndex> gpu_;
  SmiGpuCount count_;
  std::map<RefIndex, Links> links_;                   // By GPU.
  std::map<RefIndex, std::optional<Quoted>> errors_;  // By link.
  bool has_links_ = false;
  bool cut_ = false;
};

}  // namespace

const TextFormat kNvidiaSmiList{.name = "nvidia-smi-list", .make = MakeParser<SmiListParser>};

}  // namespace walkdown::inline formats
