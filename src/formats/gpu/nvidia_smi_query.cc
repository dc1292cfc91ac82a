// `nvidia-smi -q`, whole, or a block or a grep of it. A paste often loses its indentation, so a key is known
// by the nearest heading above it:
//
//     Attached GPUs                             : 8
//     GPU 00000000:19:00.0
//         Remapped Rows
//             Pending                           : Yes
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kSmiLongestHeading = 48;

class SmiQueryParser : public Parser {
 public:
  explicit SmiQueryParser(Sink& sink) : Parser(sink), asked_(sink.command().contains("nvidia-smi")) {}

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = GpuToolText(line.text);
    if (text.empty()) return false;
    if (text.starts_with("==") && text.contains("NVSMI LOG")) return true;
    if (!IsLetter(text.front())) {
      if (text == "--") Enter("");  // grep left lines out here.
      return Decline(text);
    }
    if (const auto pci = text.starts_with("GPU ") ? ParsePciAddress(text.substr(4)) : std::nullopt) {
      Close();
      block_.pci = pci;
      block_.line = last_line_ = line.number;
      Enter("");
      interrupted_ = false;
      return is_smi_ = true;
    }
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) {
      if (text.size() > kSmiLongestHeading) return false;
      Enter(SmiHeadingAfter(heading_, Lower(SingleSpaced(text))));
      return is_smi_ && !interrupted_ && IsSpace(line.text.front());
    }
    // nvidia-smi pads every key, which tells its lines from most other tools'.
    if (!IsSpace(text[colon - 1]) || colon > 2 * kSmiLongestHeading) return Decline(text);
    ReadField({SingleSpaced(text.substr(0, colon)), std::string(Trim(text.substr(colon + 1))), line.number});
    if (!is_smi_ || interrupted_) return false;
    last_line_ = line.number;
    return true;
  }

  void Finish() override {
    Close();
    // With `-i`, one block is printed whatever the count, and its position is not its index.
    const auto named =
        std::ranges::count_if(blocks_, [](const SmiBlock& one) { return one.pci.has_value(); });
    const bool complete = attached_ == named;
    if (attached_ && named > 0 && !complete && !sink().command().contains(" -i"))
      sink().Report(last_line_, fmt::format("the output announces {} GPUs and holds {}", *attached_, named));
    int index = 0;
    for (const SmiBlock& one : blocks_)
      one.Emit(complete && one.pci ? std::optional(index++) : std::nullopt, sink());
    blocks_.clear();
    attached_.reset();
  }

 private:
  // What was read belongs to the time before a new date.
  bool Decline(std::string_view text) {
    if (is_smi_ && ParseDateOutput(text)) Finish();
    interrupted_ = true;
    return false;
  }

  void Enter(std::string heading) {
    heading_ = std::move(heading);
    under_heading_.clear();
  }

  void Close() {
    if (is_smi_ && block_.line != 0) {
      block_.driver = driver_;
      blocks_.push_back(std::move(block_));
    }
    block_ = {};
  }

  void ReadField(SmiBlock::Entry entry) {
    const std::string name = Lower(entry.label);
    if (name == "driver version" || name == "kmd version") {
      driver_ = {.value = std::string(Before(entry.value, " ")), .line = entry.line};
      return;
    }
    if (name == "attached gpus") {
      Finish();
      is_smi_ = true;
      interrupted_ = false;
      attached_ = ParseInt(entry.value);
      if (attached_ > 0)
        ReportGpusListed(static_cast<std::size_t>(attached_.value_or(0)), entry.line, sink());
      return;
    }
    InferHeading(name, entry.value);
    const SmiField* const field = FindSmiField(heading_, name);
    if (field != nullptr) {
      under_heading_.insert(field);
      if (StartsNextGpu(*field)) Close();
    }
    const std::uint32_t number = entry.line;
    if (!block_.Set(heading_, name, std::move(entry))) return;
    interrupted_ = false;
    if (block_.line == 0) block_.line = number;
    is_smi_ = is_smi_ || asked_ || field == nullptr || field->key > SmiKey::kFan;
  }

  // A grep may have dropped the heading, or the next one.
  void InferHeading(std::string_view name, std::string_view value) {
    if (under_heading_.contains(FindSmiField(heading_, name))) Enter("");
    if (FindSmiField(heading_, name) != nullptr) return;
    const bool ours = asked_ || is_smi_;
    if (name == "uncorrectable error" || (ours && name == "pending" && value == "Yes"))
      Enter("remapped rows");
    if (ours && name == "state" && heading_.empty()) Enter("fabric");
  }

  // Without a GPU's heading, a key that comes again is the next GPU's. So is one that precedes the bus id.
  bool StartsNextGpu(const SmiField& field) const {
    const bool early = field.key >= SmiKey::kResetRequired && field.key <= SmiKey::kRecoveryAction;
    return !block_.pci && (block_.entries.contains(&field) || (early && block_.At(SmiKey::kBusId).line != 0));
  }

  bool asked_;
  bool is_smi_ = false;       // A line has been seen that no other tool prints.
  bool interrupted_ = false;  // By other output, which may pad its keys too.
  SmiBlock::Entry driver_;
  std::optional<int> attached_;
  SmiBlock block_;
  std::vector<SmiBlock> blocks_;
  std::string heading_;
  std::set<const SmiField*> under_heading_;
  std::uint32_t last_line_ = 0;
};

bool ClaimsSmiQuery(std::string_view head) {
  static const Pattern kStart(
      R"((?m)NVSMI LOG|^[ \t>]*(?:Attached GPUs\s+:|GPU [[:xdigit:]]{4,8}:[[:xdigit:]:.]{7}\s*$|[A-Z][\w .]*\s: GPU is lost\s*$))");
  return ContainsAny(head, {"NVSMI LOG", "Attached GPUs", "GPU "}) && kStart.Find(head);
}

}  // namespace

const TextFormat kNvidiaSmiQuery{"nvidia-smi-q", ClaimsSmiQuery, MakeParser<SmiQueryParser>};
const TextFormat kNvidiaSmiQueryExcerpt{.name = "nvidia-smi-q", .make = MakeParser<SmiQueryParser>};

}  // namespace walkdown::inline formats
