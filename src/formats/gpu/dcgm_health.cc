// The table of `dcgmi health -c`, from version 2 and before it:
//
//     | Overall Health        | Warning                     |     | GPU ID: 0 | Warning | | GPU | |     | |
//     PCIe system: Warning - Detected | | -> 0                  | Warning                     |     | | more
//     than 8 PCIe replays ...    | |    -> Errors          |                             | |       -> PCIe
//     system  | Warning                     | |                       | Detected more than 8 PCIe   |
#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/dcgm_results.h"
#include "formats/gpu/gpu_state.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

class DcgmHealthParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = GpuToolText(line.text);
    if (!text.starts_with('|')) {
      if (text.starts_with("+--")) in_message_ = false;
      if (!incidents_.empty() && ParseDateOutput(text)) Finish();
      return false;
    }
    if (ContainsAny(text, {"Health Monitor Report", "Overall Health"})) {
      Finish();
      sink().Ref({}, line.number);
      return true;
    }
    const auto cells = DcgmCells(text);
    return cells && ReadRow(SingleSpaced(cells->first), SingleSpaced(cells->second), line.number);
  }

  void Finish() override {
    // A row of a GPU is followed by rows of its systems, which hold the messages.
    std::erase_if(incidents_, [](const DcgmIncident& one) { return one.message.text.empty(); });
    JudgeDcgmHealth(incidents_, sink());
    incidents_.clear();
    gpu_.reset();
    in_message_ = of_switches_ = false;
  }

 private:
  bool ReadRow(const std::string& name, const std::string& value, std::uint32_t number) {
    static const Pattern kEntity(R"(^(?:->|GPU ID:) (\d+)$)");
    if (name.empty() && in_message_) {
      std::string& message = incidents_.back().message.text;
      message.append(message.empty() ? "" : " ").append(value);
      return true;
    }
    in_message_ = false;
    if (value.empty() && (name == "GPU" || name.ends_with("Switch"))) of_switches_ = name != "GPU";
    if (value != "Warning" && value != "Failure") return false;
    const auto entity = kEntity.Find(name);
    if (!entity && !name.starts_with("-> ")) return false;
    if (entity) gpu_ = of_switches_ ? std::nullopt : ParseInt((*entity)[1]);
    incidents_.push_back(
        {value == "Failure", {gpu_, entity ? "" : fmt::format("{}:", name.substr(3)), number}});
    return in_message_ = true;
  }

  std::vector<DcgmIncident> incidents_;
  std::optional<int> gpu_;
  bool of_switches_ = false;
  bool in_message_ = false;
};

bool ClaimsDcgmHealth(std::string_view head) {
  return Mentions(head, {"| Health Monitor Report", "| Overall Health"});
}

}  // namespace

const TextFormat kDcgmHealth{"dcgmi-health", ClaimsDcgmHealth, MakeParser<DcgmHealthParser>};
const TextFormat kDcgmHealthExcerpt{.name = "dcgmi-health", .make = MakeParser<DcgmHealthParser>};

}  // namespace walkdown::inline formats
