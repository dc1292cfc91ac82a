// The summary of gpu-burn, which repeats one matrix product on each GPU and compares the results.
//
//     Tested 2 GPUs:
//             GPU 0: OK
//             GPU 1: FAULTY
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class GpuBurnParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kResult(R"(^GPU\s+(\d{1,3}):\s+(OK|FAULTY)$)");
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("Tested ") && text.ends_with(" GPUs:")) return in_summary_ = true;
    const auto result = text.starts_with("GPU") ? kResult.Find(text) : std::nullopt;
    if (!result || (!in_summary_ && (*result)[2] == "OK")) return false;
    ++tested_;
    if ((*result)[2] == "FAULTY") faulty_.emplace_back(ParseInt((*result)[1]).value_or(0), line.number);
    return true;
  }

  void Finish() override {
    // GPUs do not all fail at once, and the test's own build can make them seem to.
    const bool all = faulty_.size() > 1 && faulty_.size() == tested_;
    // With a choice of GPUs, the test numbers them anew.
    const bool renumbered = sink().command().contains("VISIBLE_DEVICES") || sink().command().contains(" -i");
    for (const auto& [index, line] : faulty_) {
      const PartRef part = renumbered ? PartRef() : PartRef{.kind = RefKind::kGpu, .index = index};
      sink().Condition(sink().Ref(part, line), "gpu.corruption"_cause,
                       all ? Weight::kSymptom : Weight::kProof, "GPU " + std::to_string(index) + ": FAULTY",
                       line, "computed wrong results in gpu-burn");
    }
  }

 private:
  bool in_summary_ = false;
  std::size_t tested_ = 0;
  std::vector<std::pair<int, std::uint32_t>> faulty_;  // Each GPU's index, and its line.
};

}  // namespace

const TextFormat kGpuBurn{.name = "gpu-burn", .make = MakeParser<GpuBurnParser>};

}  // namespace walkdown::inline formats
