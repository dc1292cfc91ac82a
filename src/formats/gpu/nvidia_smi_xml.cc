// `nvidia-smi -q -x`:
//
//     <nvidia_smi_log><attached_gpus>8</attached_gpus>
//       <gpu id="00000000:53:00.0"><clocks><sm_clock>345 MHz</sm_clock>
#include <algorithm>

#include <utility>
#include "base/text.h"
#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/gpu/xml_parser.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

// The tags that are not simply the text form's words with '_' between them.
constexpr auto kRenamed = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"uuid", "gpu uuid"},
    {"serial", "serial number"},
    {"sm_clock", "sm"},
    {"gpu_temp", "gpu current temp"},
    {"memory_temp", "memory current temp"},
    {"gpu_util", "gpu"},
    {"gpu_temp_slow_threshold", "gpu slowdown temp"},
    {"current_mig", "current"},
    {"current_ecc", "current"},
    {"clocks_event_reason_gpu_idle", "idle"},
    {"sram_uncorrectable_secded", "sram uncorrectable sec-ded"},
    {"pending_blacklist", "pending page blacklist"},
    {"pending_retirement", "pending"},
    {"remapped_row_pending", "pending"},
    {"row_remapper_histogram", "bank remap availability histogram"},
    {"row_remapper_histogram_none", "none"},
    {"pcie_gen", "pcie generation"},
    {"current_link_gen", "current"},
    {"link_widths", "link width"},
    {"current_link_width", "current"},
    {"replay_counter", "replays since reset"},
    {"remapped_row_unc", "uncorrectable error"},
    {"remapped_row_failure", "remapping failure occurred"},
});

std::string KeyOf(std::string_view tag) {
  if (const auto* const renamed = std::ranges::find(kRenamed, tag, &decltype(kRenamed)::value_type::first);
      renamed != kRenamed.end())
    return std::string(renamed->second);
  std::string key = Lower(tag.contains("_reason_") ? After(tag, "_reason_") : tag);
  std::ranges::replace(key, '_', ' ');
  return key;
}

class SmiXmlParser : public XmlParser {
 public:
  using XmlParser::XmlParser;

 protected:
  void ReadRoot(pugi::xml_node root) override {
    const pugi::xml_node driver = root.child("driver_version");
    std::vector<SmiBlock> blocks;
    for (const pugi::xml_node gpu : root.children("gpu")) {
      const std::optional<PciAddress> pci = ParsePciAddress(gpu.attribute("id").value());
      if (!pci) {
        sink().Report(LineOf(gpu), "a gpu element has no PCI address for its id");
        continue;
      }
      blocks.push_back(
          {.pci = pci,
           .line = LineOf(gpu),
           .driver = {.value = std::string(Before(driver.child_value(), " ")), .line = LineOf(driver)}});
      Flatten(gpu, "", 0, blocks.back());
    }
    const pugi::xml_node attached = root.child("attached_gpus");
    const int count = ParseInt(attached.child_value()).value_or(0);
    if (count > 0) ReportGpusListed(static_cast<std::size_t>(count), LineOf(attached), sink());
    const bool complete = std::cmp_equal(count, blocks.size());
    int index = 0;
    for (const SmiBlock& block : blocks) block.Emit(complete ? std::optional(index++) : std::nullopt, sink());
  }

 private:
  void Flatten(pugi::xml_node parent, const std::string& heading, int depth, SmiBlock& block) const {
    constexpr int kDeepestKey = 5;
    if (depth == kDeepestKey) return;
    for (const pugi::xml_node child : parent.children()) {
      if (child.type() != pugi::node_element) continue;
      const std::string name = KeyOf(child.name());
      if (child.first_child().type() == pugi::node_element) {
        Flatten(child, SmiHeadingAfter(heading, name), depth + 1, block);
      } else {
        block.Set(heading, name, {child.name(), child.child_value(), LineOf(child)});
      }
    }
  }
};

bool ClaimsSmiXml(std::string_view head) {
  return Trim(head).starts_with('<') && head.contains("<nvidia_smi_log>");
}

}  // namespace

const TextFormat kNvidiaSmiXml{"nvidia-smi-xml", ClaimsSmiXml, MakeParser<SmiXmlParser>};

}  // namespace walkdown::inline formats
