// `nvidia-smi -q`. Keys repeat under different parents, so a key is known by its path:
//
//     Attached GPUs                             : 8
//     GPU 00000000:19:00.0
//         Clocks
//             SM                                : 1980 MHz
#include <fmt/format.h>

#include <algorithm>

#include "formats/gpu/nvidia_smi_fields.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

struct Entry {
  std::string value;
  std::uint32_t line = 0;
};

struct Block {
  PciAddress pci;
  std::uint32_t line = 0;
  std::map<std::string, Entry, std::less<>> entries;

  Entry At(std::string_view path) const {
    const auto found = entries.find(path);
    return found == entries.end() ? Entry{} : found->second;
  }
};

class SmiQueryParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    constexpr std::size_t kDeepestKey = 8;
    const std::string_view text = Trim(line.text);
    if (text.empty()) return true;
    last_line_ = line.number;
    if (text.starts_with("Attached GPUs")) {
      Finish();
      attached_ = ParseInt(Trim(After(text, ":")));
    } else if (const std::optional<PciAddress> pci =
                   text.starts_with("GPU ") ? ParsePciAddress(text.substr(4)) : std::nullopt) {
      blocks_.push_back({.pci = *pci, .line = line.number});
      parents_.clear();
    } else if (!blocks_.empty()) {
      const auto indent = static_cast<std::size_t>(text.data() - line.text.data());
      while (!parents_.empty() && parents_.back().first >= indent) parents_.pop_back();
      if (parents_.size() == kDeepestKey) return true;
      const std::string key = Lower(Trim(Before(text, ":")));
      parents_.emplace_back(indent,
                            parents_.empty() ? key : fmt::format("{}/{}", parents_.back().second, key));
      blocks_.back().entries[parents_.back().second] = {.value = std::string(Trim(After(text, ":"))),
                                                        .line = line.number};
    }
    return true;
  }

  void Finish() override {
    // With `-i`, one block is printed whatever the count, and its position is not its index.
    const bool complete = attached_ == static_cast<int>(blocks_.size());
    if (attached_ && !complete && !sink().command().contains(" -i")) {
      sink().Report(last_line_,
                    fmt::format("the output announces {} GPUs and holds {}", *attached_, blocks_.size()));
    }
    int index = 0;
    for (const Block& block : blocks_) Emit(block, complete ? std::optional(index++) : std::nullopt);
    blocks_.clear();
  }

 private:
  void Emit(const Block& block, std::optional<int> index) {
    const RefIndex gpu = sink().Ref(
        {.kind = RefKind::kGpu, .name = block.At("gpu uuid").value, .pci = block.pci, .index = index},
        block.line);
    sink().out().attributes.push_back({{Trait::kModel, block.At("product name").value}, gpu});
    for (const SmiField& field : kSmiFields) {
      const Entry entry = block.At(field.path);
      if (const auto value = ParseSmiValue(entry.value))
        sink().Sample(gpu, field.signal, *value * field.scale, entry.line);
    }
    EmitThrottleReasons(block, gpu);

    const Entry cluster = block.At("fabric/clusteruuid");
    if (cluster.value.contains('-') && cluster.value.find_first_not_of("0-") != std::string::npos) {
      sink().out().attributes.push_back({{Trait::kNvlinkDomain, cluster.value}, gpu, {}, cluster.line});
    }
    const auto lost = std::ranges::find_if(
        block.entries, [](const auto& entry) { return entry.second.value == "GPU is lost"; });
    if (lost != block.entries.end()) {
      const EventDetail event{
          .kind = EventKind::kGpuUnreachable, .fault = FaultClass::kBus, .text = "nvidia-smi: GPU is lost"};
      sink().out().events.push_back({event, gpu, {}, lost->second.line});
    }
  }

  void EmitThrottleReasons(const Block& block, RefIndex gpu) {
    std::uint64_t reasons = 0;
    std::uint32_t line = 0;
    for (const auto& [path, entry] : block.entries) {
      if (!path.starts_with("clocks event reasons/") && !path.starts_with("clocks throttle reasons/"))
        continue;
      const auto* const reason =
          std::ranges::find(kSmiThrottleReasons, FileName(path), &SmiThrottleReason::key);
      const std::optional<double> active = ParseSmiValue(entry.value);
      if (reason == kSmiThrottleReasons.end() || !active) continue;
      if (*active != 0 || line == 0) line = entry.line;
      if (*active != 0) reasons |= reason->bit;
    }
    if (line != 0) sink().Sample(gpu, Signal::kThrottleReasons, static_cast<double>(reasons), line);
  }

  std::optional<int> attached_;
  std::vector<Block> blocks_;
  std::vector<std::pair<std::size_t, std::string>> parents_;  // Indentation and path.
  std::uint32_t last_line_ = 0;
};

bool ClaimsSmiQuery(std::string_view head) {
  static const Pattern kStart(
      R"((?m)NVSMI LOG|^Attached GPUs +:|^GPU [[:xdigit:]]{4,8}:[[:xdigit:]:.]{7}\s*$)");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kNvidiaSmiQuery{"nvidia-smi-q", ClaimsSmiQuery, MakeParser<SmiQueryParser>};

}  // namespace walkdown
