// The table of `dcgmi diag`, up to version 3 and from version 4. Messages wrap in mid-word.
//
//     | Targeted Power | Pass - GPUs: 0, 2, 3            |     | memory        | Fail              |
//     |                | Fail - GPU: 1                   |     |               | GPU0: Pass        |
//     | Warning        | GPU 1 Max power of 224.1 did no |     |               | GPU1: Fail        |
//     |                | t reach desired power minimum   |     | Warning: GPU1 | A memory mismatch |
#include <algorithm>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/dcgm_results.h"
#include "formats/gpu/gpu_state.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

// dcgmi cuts a message into pieces of this many characters.
constexpr std::size_t kDcgmPieceWidth = 45;

bool IsDcgmDeploymentTest(std::string_view name) {
  constexpr auto kChecks = std::to_array<std::string_view>(
      {"software", "denylist", "blacklist", "nvml library", "cuda main library", "permissions and os",
       "persistence mode", "environment variables", "page retirement", "graphics processes", "inforom",
       "fabric manager"});
  const std::string lower = Lower(name);
  return std::ranges::any_of(kChecks, [&](std::string_view check) { return lower.starts_with(check); });
}

class DcgmDiagParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = GpuToolText(line.text);
    if (text.starts_with("Successfully ran diagnostic")) return true;
    if (text.starts_with("+--") || text.starts_with("|--") || text.starts_with("+==")) {
      closed_ = std::ranges::none_of(text, IsLetter);
      if (!closed_) deployment_ = text.contains("Deployment");
      wrapped_ = Wrapped::kNothing;
      return has_heading_ || !tests_.empty();
    }
    const auto cells = DcgmCells(text);
    if (!cells) {
      if (!tests_.empty() && ParseDateOutput(text)) Finish();
      return false;
    }
    closed_ = false;
    return ReadRow(SingleSpaced(cells->first), cells->second, line.number);
  }

  void Finish() override {
    JudgeDcgmDiagnostic(tests_, has_heading_ && closed_, sink());
    tests_.clear();
    has_heading_ = deployment_ = false;
    wrapped_ = Wrapped::kNothing;
  }

 private:
  enum class Wrapped : std::uint8_t { kNothing, kMessage, kInformation };

  bool ReadRow(const std::string& name, std::string_view cell, std::uint32_t number) {
    static const Pattern kLabel(R"(^(?:Warning|Error)(?:: ?(?:GPU ?(\d+)|.*))?$)");
    const std::string value = SingleSpaced(cell);
    if (name == "Diagnostic" && value == "Result") {
      Finish();
      sink().Ref({}, number);
      return has_heading_ = true;
    }
    if (ReadResult(name, value, number)) return true;
    if (name.empty() && wrapped_ != Wrapped::kNothing) {
      if (wrapped_ == Wrapped::kMessage) Append(cell);
      return true;
    }
    if (const auto label = kLabel.Find(name)) {
      if (tests_.empty() && !value.starts_with("GPU ") && (*label)[1].empty()) return false;
      if (tests_.empty()) tests_.push_back({.name = "dcgmi diag", .line = number});
      tests_.back().messages.push_back({.gpu = ParseInt((*label)[1]), .line = number});
      wrapped_ = Wrapped::kMessage;
      Append(cell);
      return true;
    }
    // A health report's rows are not ours.
    const bool ours = !name.starts_with("->") && !name.starts_with("Overall") &&
                      ((has_heading_ && tests_.empty()) || (!tests_.empty() && name.starts_with("Info")));
    wrapped_ = ours ? Wrapped::kInformation : Wrapped::kNothing;
    return ours;
  }

  bool ReadResult(const std::string& name, std::string_view value, std::uint32_t number) {
    static const Pattern kResult(R"(^(?:GPU ?(\d+): )?(Pass|Fail|Skip|Warn)(?: - (All|GPUs?: ([\d, ]+)))?$)");
    const auto result = kResult.Find(value);
    if (!result) return false;
    const std::string_view gpu = (*result)[1];
    const std::string_view status = (*result)[2];
    const std::string_view gpus = (*result)[4];
    // Any table may say "Pass". Version 4 follows it with a row for each GPU, so the name is kept for those.
    if (value == status && !has_heading_ && tests_.empty() && !IsDcgmDeploymentTest(name)) {
      unclaimed_name_ = name;
      return false;
    }
    if (!name.empty() || tests_.empty()) {
      tests_.push_back({.name = name.empty() ? unclaimed_name_ : name,
                        .line = number,
                        .deployment = deployment_ || IsDcgmDeploymentTest(name)});
    }
    tests_.back().Note(status, gpu.empty() ? gpus : gpu);
    if (!gpus.empty()) tests_.back().lists_exceptions = true;
    wrapped_ = Wrapped::kNothing;
    return true;
  }

  // A piece that fills its cell goes on in the next with no space. One space of each cell is padding.
  void Append(std::string_view cell) {
    std::string& text = tests_.back().messages.back().text;
    const std::string_view piece = Trim(cell);
    const bool indented = cell.starts_with("  ");
    if (!text.empty() && (indented || !filled_)) text += ' ';
    text += piece;
    filled_ = piece.size() + (indented ? 1U : 0U) >= kDcgmPieceWidth;
  }

  std::vector<DcgmTest> tests_;
  std::string unclaimed_name_ = "dcgmi diag";
  Wrapped wrapped_ = Wrapped::kNothing;
  bool filled_ = false;
  bool has_heading_ = false;
  bool deployment_ = false;
  bool closed_ = false;  // The last line was the table's closing rule.
};

// As a document, its messages reach it before they can be taken for a job's errors.
bool ClaimsDcgmDiag(std::string_view head) {
  static const Pattern kRow(
      R"(\|\s*(?:Diagnostic\s*\|\s*Result|(?:Pass|Fail) - (?:All|GPU)|GPU\d+: (?:Pass|Fail)))");
  return Mentions(head, {"Result", "Pass", "Fail"}) && kRow.Find(head);
}

}  // namespace

const TextFormat kDcgmDiag{"dcgmi-diag", ClaimsDcgmDiag, MakeParser<DcgmDiagParser>};
const TextFormat kDcgmDiagExcerpt{.name = "dcgmi-diag", .make = MakeParser<DcgmDiagParser>};

}  // namespace walkdown::inline formats
