// The lines that nvidia-smi prints in place of its output, or beside it:
//
//     Unable to determine the device handle for GPU6: 0000:C1:00.0: Unknown Error
//     Failed to initialize NVML: Driver/library version mismatch
//     WARNING: infoROM is corrupted at gpu 0000:3B:00.0
#include "formats/gpu/nvidia_smi_errors.h"

#include <utility>
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/gpu_state.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

constexpr std::string_view kSmiCannotStart = "Failed to initialize NVML";

bool IsSmiHandleError(std::string_view text) {
  return text.starts_with("Unable to determine the ") && ContainsAny(text, {"device handle", "GPU is lost"});
}

// By its address if it has one, since the number beside an address is not always the index.
PartRef SmiGpuNamedIn(std::string_view text) {
  static const Pattern kAddress(R"(([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d))");
  static const Pattern kNumber(R"((?i)\bgpu ?(\d{1,2})(?::\s|:?$))");
  if (const auto address = kAddress.Find(text)) return {.pci = ParsePciAddress((*address)[1])};
  const auto number = kNumber.Find(text);
  return {.index = number ? ParseInt((*number)[1]) : std::nullopt};
}

class SmiErrorParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = GpuToolText(line.text);
    if (IsSmiHandleError(text)) {
      ReadHandleError(text, line.number);
    } else if (text.starts_with("WARNING: infoROM is corrupted")) {
      ReportGpuState(kGpuInforomCorrupt, GpuOrItsHost(SmiGpuNamedIn(text), line.number, sink()), text,
                     line.number, sink());
    } else if (text.starts_with(kSmiCannotStart) && text.contains("version mismatch")) {
      OfHost("config.software"_cause, Weight::kMinor, text, line.number,
             "has NVIDIA libraries of another version than its loaded driver");
    } else if (text.starts_with(kSmiCannotStart) || text.starts_with("NVIDIA-SMI has failed because")) {
      // A driver that was never built, a container that lost its devices and a dead GPU all give these.
      OfHost("gpu.driver"_cause, Weight::kSymptom, text, line.number,
             "gives nvidia-smi no access to its driver");
    } else if (text == "No devices were found") {
      OfHost("gpu.driver"_cause, Weight::kSymptom, text, line.number, "shows nvidia-smi no GPU");
    } else {
      return text.starts_with("NVML library version: ");
    }
    return true;
  }

 private:
  void OfHost(CauseId cause, Weight weight, std::string_view text, std::uint32_t number,
              std::string predicate) {
    sink().Condition(sink().Ref({}, number), cause, weight, text, number, std::move(predicate));
  }

  void ReadHandleError(std::string_view text, std::uint32_t number) {
    const RefIndex subject = GpuOrItsHost(SmiGpuNamedIn(text), number, sink());
    const auto report = [&](const GpuState& state) { ReportGpuState(state, subject, text, number, sink()); };
    if (ContainsAny(text, {"insufficiently powered", "external power"})) {
      report({"gpu.power"_cause, Weight::kProof, "lacks its external power"});
    } else if (text.contains("requires reset")) {
      report(kGpuNeedsReset);
    } else if (ContainsAny(text,
                           {"Permission", "blocked", "Not Found", "Not Supported", "Invalid Argument"})) {
      // A cgroup, or a driver that does not support the board.
      report({"gpu.driver"_cause, Weight::kSymptom, "cannot be opened by nvidia-smi"});
    } else {
      ReportGpuLost(subject, text, number, sink());
    }
  }
};

// At the start of a file this is nvidia-smi's own output, and no line of a job's log.
bool ClaimsSmiFailure(std::string_view head) {
  return GpuToolText(Before(head, "\n")).starts_with(kSmiCannotStart);
}

}  // namespace

void SmiGpuCount::NoteIfUnreachable(std::string_view text) {
  if (IsSmiHandleError(text)) unreachable_.insert(SingleSpaced(text));
}

void SmiGpuCount::NoteListed(int index, std::uint32_t line) {
  listed_.insert(index);
  line_ = line;
}

void SmiGpuCount::Report(Sink& sink) const {
  const std::size_t count = listed_.size() + unreachable_.size();
  if (!listed_.empty() && std::cmp_less(*listed_.rbegin(), count)) ReportGpusListed(count, line_, sink);
}

const TextFormat kNvidiaSmiFailure{"nvidia-smi-error", ClaimsSmiFailure, MakeParser<SmiErrorParser>};
const TextFormat kNvidiaSmiErrors{.name = "nvidia-smi-error", .make = MakeParser<SmiErrorParser>};

}  // namespace walkdown::inline formats
