// The text of `amd-smi metric --ecc --ecc-blocks` and `bad-pages`, and of `rocm-smi --showrasinfo` and
// `--showpagesinfo`:
//
//     GPU: 0                                   GPU[0]:  RAS INFO
//         ECC:                                    Block   Status   Correctable Error  Uncorrectable Error
//             TOTAL_UNCORRECTABLE_COUNT: 2          UMC  ENABLED                   0                    2
#include "formats/gpu/amd_memory.h"

#include "base/text.h"
#include "formats/gpu/gpu_state.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class AmdTextParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kHeading(R"(^GPU(?::\s+(\d+)$|\[(\d+)\]\s*:\s*(?:RAS|\w+ PAGES) INFO))");
    static const Pattern kCount(R"(^(\w*(?:CORRECTABLE|DEFERRED)(?:_COUNT)?):\s+(\d+)$)");
    static const Pattern kBlockRow(R"(^[A-Z][A-Z0-9_]*\s+ENABLED\s+\d+\s+(\d+)$)");
    static const Pattern kPage(R"(^(?:STATUS:|0x\w+\s+0x\w+)\s+((?i)reserved|pending|unreservable)$)");
    constexpr std::size_t kLongestRow = 100;
    const std::string_view text = GpuToolText(line.text);
    if (text.empty() || text.size() > kLongestRow) return false;
    if (const auto heading = text.starts_with("GPU") ? kHeading.Find(text) : std::nullopt) {
      keys_ = {.index = ParseInt((*heading)[(*heading)[1].empty() ? 2 : 1])};
      return text.ends_with("INFO");
    }
    if (text.starts_with("BDF: ") && keys_.index) {
      keys_.pci = ParsePciAddress(Trim(After(text, ":")));
      Subject(line);
    } else if (text.starts_with("MARKET_NAME: ") && keys_.index) {
      sink().Add<Attribute>({{Trait::kModel, std::string(Trim(After(text, ":")))}, Subject(line)});
    } else if (text.starts_with("PAGE_ADDRESS: ")) {
      in_pages_ = true;
    } else if (const auto count =
                   ContainsAny(text, {"CORRECTABLE", "DEFERRED"}) ? kCount.Find(text) : std::nullopt) {
      JudgeAmdCount((*count)[1], ParseDouble((*count)[2]), text, Subject(line), line.number, sink());
    } else if (const auto row = text.contains("ENABLED") ? kBlockRow.Find(text) : std::nullopt) {
      JudgeAmdCount("uncorrectable", ParseDouble((*row)[1]), text, Subject(line), line.number, sink());
    } else if (const auto page = in_pages_ || text.starts_with("0x") ? kPage.Find(text) : std::nullopt) {
      JudgeAmdPage((*page)[1], text, Subject(line), line.number, sink());
    } else {
      return text.ends_with("No bad pages found.");
    }
    return true;
  }

 private:
  RefIndex Subject(const Line& line) { return GpuOrItsHost(keys_, line.number, sink()); }

  PartRef keys_;
  bool in_pages_ = false;
};

}  // namespace

void JudgeAmdCount(std::string_view name, std::optional<double> count, std::string_view words,
                   RefIndex subject, std::uint32_t line, Sink& sink) {
  if (count.value_or(0) <= 0) return;
  const std::string counted = Lower(name);
  if (counted.contains("uncorrectable")) {
    ReportGpuState(kGpuCountsUncorrectable, subject, words, line, sink);
  } else if (counted.contains("deferred")) {
    // The memory is marked as poisoned, and nothing has read it.
    ReportGpuState({"gpu.memory"_cause, Weight::kMinor, "has had deferred memory errors"}, subject, words,
                   line, sink);
  }
}

void JudgeAmdPage(std::string_view status, std::string_view words, RefIndex subject, std::uint32_t line,
                  Sink& sink) {
  const std::string state = Lower(status);
  if (state == "pending") {
    ReportGpuState(kGpuPagesPending, subject, words, line, sink);
  } else if (state == "unreservable") {
    ReportGpuState({"gpu.memory"_cause, Weight::kProof, "could not retire a bad memory page"}, subject, words,
                   line, sink);
  }
}

const TextFormat kAmdSmiText{.name = "amd-smi-text", .make = MakeParser<AmdTextParser>};

}  // namespace walkdown::inline formats
