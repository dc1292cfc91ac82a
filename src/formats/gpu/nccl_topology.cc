// NCCL's and RCCL's topology XML. The nesting of `pci` elements says which NIC is nearest to each GPU.
//
//     <system version="1"><cpu numaid="0">
//       <pci busid="0000:17:00.0" class="0x030200"><gpu dev="0"/></pci>
//       <pci busid="0000:4b:00.0" class="0x020000"><nic><net name="mlx5_0" speed="100000"/></nic></pci>
#include <algorithm>

#include "base/text.h"
#include "formats/gpu/xml_parser.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

struct Device {
  RefIndex ref{};
  std::uint32_t line = 0;
  std::vector<pugi::xml_node> above;  // Its CPU, then each bridge.
};

// On the scale of `nvidia-smi topo -m`: one bridge, several, the CPU, another CPU.
int Distance(const Device& a, const Device& b) {
  const auto shared = std::ranges::mismatch(a.above, b.above).in1 - a.above.begin();
  if (shared < 2) return shared == 0 ? 4 : 2;
  return a.above == b.above ? 0 : 1;
}

class NcclTopologyParser : public XmlParser {
 public:
  using XmlParser::XmlParser;

 protected:
  void ReadRoot(pugi::xml_node root) override {
    for (const pugi::xml_node cpu : root.children("cpu")) Visit(cpu, {});
    // A dump of a domain that spans hosts holds all of them, with nothing but a hash to name each.
    if (hosts_.size() > 1)
      sink().Report(LineOf(root),
                    fmt::format("it holds {} hosts, and only the first was read", hosts_.size()));
    if (gpus_.empty() && nics_.empty())
      sink().Report(LineOf(root),
                    "it names no GPU and no NIC: give the file that NCCL_TOPO_DUMP_FILE writes");
    for (const Device& gpu : gpus_) {
      for (const Device& nic : nics_)
        sink().Add<Affinity>({{nic.ref, Distance(gpu, nic)}, gpu.ref, {}, gpu.line});
    }
  }

 private:
  void Visit(pugi::xml_node node, std::vector<pugi::xml_node> above) {
    constexpr std::size_t kDeepestBridge = 16;
    if (const std::string host = node.attribute("host_hash").value(); !host.empty()) {
      if (std::ranges::count(hosts_, host) == 0) hosts_.push_back(host);
      if (host != hosts_.front()) return;
    }
    const std::optional<PciAddress> pci = ParsePciAddress(node.attribute("busid").value());
    if (pci && !node.child("gpu").empty())
      gpus_.push_back({sink().Ref({.kind = RefKind::kGpu, .pci = pci}, LineOf(node)), LineOf(node), above});
    const auto nets = node.child("nic").children("net");
    for (const pugi::xml_node net : nets) {
      // NCCL files the functions of one card under the first one's address.
      const bool alone = std::distance(nets.begin(), nets.end()) == 1;
      const PartRef ref{
          .kind = RefKind::kNic, .name = net.attribute("name").value(), .pci = alone ? pci : std::nullopt};
      if (ref.name.empty()) continue;
      nics_.push_back({sink().Ref(ref, LineOf(net)), LineOf(net), above});
      if (const std::optional<double> megabits = ParseDouble(net.attribute("speed").value()))
        sink().Property(nics_.back().ref, "link speed", fmt::format("{}G", *megabits / 1e3), LineOf(net));
    }
    above.push_back(node);
    if (above.size() > kDeepestBridge) return;
    for (const pugi::xml_node child : node.children("pci")) Visit(child, above);
  }

  std::vector<std::string> hosts_;
  std::vector<Device> gpus_;
  std::vector<Device> nics_;
};

bool ClaimsNcclTopology(std::string_view head) {
  static const Pattern kStart(R"(<system version="\d+">\s*(?s:<!--.*?-->\s*)*<cpu )");
  return Trim(head).starts_with('<') && kStart.Find(head);
}

}  // namespace

const TextFormat kNcclTopology{"nccl-topology", ClaimsNcclTopology, MakeParser<NcclTopologyParser>};

}  // namespace walkdown::inline formats
