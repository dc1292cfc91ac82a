// The ROCm Validation Suite. It fails healthy GPUs whose configuration asks for another model's power or
// speed, so a failure is only a symptom.
//
//     [RESULT] [   365.504184] [action_5] [GPU:: 48932] pass: FALSE
//     | action_5                         | IET            | FAIL            |
#include <utility>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class RvsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRow(
        R"(^\|\s*\S+\s*\|\s*(?:GST|IET|PEBB|PBQT|BABEL|MEM|PESM|TST)\s*\|\s*(?:PASS|FAIL)\s*\|$)");
    const std::string_view text = AsToolPrinted(line.text);
    const bool is_row = text.starts_with('|') && kRow.Find(text);
    if (!is_row && !text.starts_with("[RESULT] [")) return false;
    const RefIndex host = sink().Ref({}, line.number);
    const bool failed = is_row ? text.contains(" FAIL ") : ContainsAny(text, {"pass: FALSE", "met: FALSE"});
    if (failed && !std::exchange(told_, true))
      sink().Condition(host, "gpu.diagnostic"_cause, Weight::kSymptom, SingleSpaced(text), line.number,
                       "failed a test of the ROCm Validation Suite");
    return true;
  }

 private:
  bool told_ = false;
};

}  // namespace

const TextFormat kRvs{.name = "rvs", .make = MakeParser<RvsParser>};

}  // namespace walkdown::inline formats
