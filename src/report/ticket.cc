#include "report/ticket.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "report/markdown.h"

namespace walkdown::inline report {
namespace {

// A bar ends a table's cell even inside code.
std::string CodeCell(std::string_view text) {
  const std::string code = MarkdownCode(text);
  return fmt::format("{}", fmt::join(Split(code, '|'), R"(\|)"));
}

std::string Field(std::string_view name, std::string_view value, const std::string& command = {},
                  std::string_view where = {}) {
  if (!value.empty()) return fmt::format("| {} | {} |\n", MarkdownText(name), CodeCell(value));
  return fmt::format("| {} | **Unknown.** Run {} on {} |\n", MarkdownText(name), CodeCell(command),
                     MarkdownText(where));
}

std::string PropertyOf(const Part& part, std::string_view name) {
  const auto found = part.properties.find(name);
  return found == part.properties.end() ? "" : found->second.value;
}

std::string GpuFields(const Graph& graph, PartIndex gpu) {
  const Part& part = graph[gpu];
  const std::string& host = graph[part.parent.value_or(gpu)].name;
  const std::string uuid = part.name.contains('/') ? "" : part.name;
  const std::string known_by = part.pci ? ToString(*part.pci) : part.label;
  const auto field = [&](std::string_view name, const std::string& value, std::string_view column) {
    if (ContainsAny(part.model, {"AMD", "Instinct", "Radeon"}))
      return Field(name, value, "amd-smi list; amd-smi static", host);
    if (part.model.starts_with("HL-")) return Field(name, value, "hl-smi -q", host);
    return Field(name, value,
                 fmt::format("nvidia-smi -i {} --query-gpu={} --format=csv,noheader",
                             ShellQuoted(uuid.empty() ? known_by : uuid), column),
                 host);
  };
  return field("UUID", uuid, "uuid") + field("Serial number", PropertyOf(part, kSerialNumber), "serial") +
         field("Model", part.model, "name") +
         field("PCI address", part.pci ? ToString(*part.pci) : "", "pci.bus_id") +
         field("Driver", PropertyOf(part, "driver"), "driver_version") +
         field("VBIOS", PropertyOf(part, "VBIOS"), "vbios_version");
}

std::string EndFields(const Evidence& evidence, PartIndex end, std::string_view side) {
  const Part& part = evidence.graph[end];
  const std::string& device = evidence.graph[part.parent.value_or(end)].name;
  const std::string port = ShellQuoted(part.netdev.empty() ? part.label : part.netdev);
  std::string command = "ethtool -m " + port;
  if (part.netdev.empty() && part.kind == PartKind::kNic) command = "mlxlink -m -d " + port;
  if (part.label.starts_with("Eth")) command = fmt::format("show interfaces {} transceiver", port);
  const auto power = [&](Signal signal, Signal floor) {
    std::vector<std::string> lanes;
    for (const Series& lane : evidence.series.Of(end, signal))
      lanes.push_back(fmt::format("{:.1f}", lane.values.back()));
    const std::optional<Reading> least = lanes.empty() ? std::nullopt : evidence.series.Latest(end, floor);
    return Field(fmt::format("{}: {} (dBm)", side, Describe(signal).name),
                 Join(lanes, ", ") + (least ? fmt::format(" (low under {:.1f})", least->value) : ""), command,
                 device);
  };
  return Field(side, fmt::format(
                         "{}:{}{}", device, part.label,
                         part.netdev.empty() || part.netdev == part.label ? "" : " (" + part.netdev + ")")) +
         Field(fmt::format("{}: module serial", side), PropertyOf(part, kSerialNumber), command, device) +
         power(Signal::kTxPower, Signal::kTxPowerFloor) + power(Signal::kRxPower, Signal::kRxPowerFloor);
}

std::string CounterChanges(const Evidence& evidence, const std::vector<PartIndex>& parts) {
  std::string rows;
  for (const PartIndex part : parts) {
    for (const SignalInfo& info : AllSignals()) {
      if (info.type != SignalType::kCounter || info.signal == Signal::kTxBytes) continue;
      const Curve rates = evidence.series.CurveOf(part, info.signal);
      if (rates.empty()) continue;
      rows += fmt::format("| {} | {} | +{:.{}f}{} | {} to {} |\n", MarkdownText(Spoken(evidence.graph, part)),
                          info.name, Total(rates), info.unit == "s" ? 3 : 0, info.unit == "s" ? " s" : "",
                          Rfc3339(rates.front().from), Rfc3339(rates.back().to));
    }
  }
  return "\n### Counter changes\n\n" +
         (rows.empty() ? "**Unknown.** Run `walkdown collect` on the host, which reads each counter twice.\n"
                       : "| Part | Counter | Change | Over |\n|---|---|---|---|\n" + rows);
}

std::string XidLines(const Evidence& evidence, PartIndex gpu) {
  const Graph& graph = evidence.graph;
  const PartIndex host = graph.HostOf(gpu).value_or(gpu);
  std::string lines;
  for (const Event& event : evidence.events) {
    const bool own = event.part == gpu || graph[event.part].parent == gpu;
    if (own && event.kind == EventKind::kXid && event.text.contains("NVRM"))
      lines +=
          Printable(fmt::format("{} {}", event.time ? Rfc3339(*event.time) : "(undated)", event.text)) + "\n";
  }
  if (!lines.empty())
    return fmt::format("\n### Xid lines\n\n{0}text\n{1}{0}\n", MarkdownFence(lines, 3), lines);
  if (evidence.hosts_with_kernel_log.contains(host))
    return "\n### Xid lines\n\nThe kernel log holds none for this GPU.\n";
  return fmt::format("\n### Xid lines\n\n**Unknown.** Run `dmesg -T | grep -i xid` on {}.\n",
                     MarkdownText(graph[host].name));
}

// The rows that follow those of every finding, and then the sections.
std::string Details(const Evidence& evidence, PartIndex part, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const PartKind kind = graph[part].kind;
  if (kind == PartKind::kGpu || kind == PartKind::kNvlink) {
    const PartIndex gpu = kind == PartKind::kGpu ? part : graph[part].parent.value_or(part);
    return GpuFields(graph, gpu) + XidLines(evidence, gpu) +
           CounterChanges(evidence, gpu == part ? std::vector{gpu} : std::vector{gpu, part});
  }
  if (kind != PartKind::kLink && kind != PartKind::kNic && kind != PartKind::kPort) return {};
  std::vector<PartIndex> ends = graph.Ends(part);
  if (const std::optional<PartIndex> far = graph.FarEnd(part, at)) ends.push_back(*far);
  const std::string far = ends.size() > 1
                              ? EndFields(evidence, ends.back(), "End B")
                              : Field("End B", "", "lldpctl", graph[graph[part].parent.value_or(part)].name);
  return EndFields(evidence, ends.front(), "End A") + far + CounterChanges(evidence, ends);
}

std::string Citations(const std::vector<Citation>& citations) {
  std::string list = citations.empty() ? "" : "\n### Evidence\n\n";
  for (const Citation& citation : citations)
    list += fmt::format("- {}: {} ({})\n", ToString(citation.layer), MarkdownText(citation.text),
                        MarkdownCode(citation.source));
  return list;
}

std::string Section(const Finding& finding, const Evidence& evidence) {
  // An incident may be older than what the server keeps of its part.
  const std::optional<PartIndex> part = evidence.graph.Find(finding.part);
  std::string text = fmt::format("\n## {}: {}\n\n| Field | Value |\n|---|---|\n", finding.cause.name(),
                                 MarkdownText(finding.headline));
  text += Field("Part", finding.part) +
          fmt::format("| Confidence | {} |\n| Owner | {} |\n| Since | {} |\n", ToString(finding.confidence),
                      ToString(finding.owner),
                      finding.onset ? Rfc3339(*finding.onset) : "before the evidence begins, or undated");
  if (const std::optional<PartIndex> host = part ? evidence.graph.HostOf(*part) : std::nullopt)
    text += Field("Host", evidence.graph[*host].unnamed ? "" : evidence.graph[*host].name, "hostname",
                  "the host that the files came from");
  if (finding.suspect_end) text += Field("Swap this optic first", *finding.suspect_end);
  if (part) text += Details(evidence, *part, finding.onset);
  return text + Citations(finding.evidence) +
         fmt::format("\n### Next\n\n- **Do:** {}\n- **To confirm:** {}\n", finding.action, finding.confirm);
}

}  // namespace

std::string TicketMarkdown(const Verdict& verdict, const Evidence& evidence) {
  std::string text =
      fmt::format("# {}\n\n- **Verdict:** {}\n", MarkdownText(verdict.summary), ToString(verdict.outcome));
  if (verdict.window)
    text +=
        fmt::format("- **Window:** {} to {}\n", Rfc3339(verdict.window->from), Rfc3339(verdict.window->to));
  text += fmt::format("- **Drain:** {}\n",
                      verdict.drain.empty() ? "nothing" : MarkdownCode(CompressHostList(verdict.drain)));
  if (!verdict.findings.empty() && !verdict.findings.front().victims.empty())
    text += fmt::format("- **Victims, not to be drained:** {}\n",
                        MarkdownCode(CompressHostList(verdict.findings.front().victims)));
  if (!verdict.blind.empty())
    text += fmt::format("- **No GPU telemetry from:** {}\n", MarkdownCode(CompressHostList(verdict.blind)));
  if (verdict.outcome != Outcome::kFault) text += Citations(verdict.symptoms);
  std::string warnings;
  for (const Finding& finding : verdict.findings) {
    if (finding.role == Role::kRootCause) text += Section(finding, evidence);
    if (finding.role == Role::kWarning)
      warnings += fmt::format("- {}: {}\n", finding.cause.name(), MarkdownText(finding.headline));
  }
  if (!warnings.empty()) text += "\n## Warnings, not the cause\n\n" + warnings;
  if (verdict.changes && !verdict.changes->empty()) {
    text += "\n## Changed since the baseline\n\n";
    for (const Change& change : *verdict.changes)
      text += fmt::format("- {}: {} to {}\n", MarkdownText(change.what), MarkdownCode(change.before),
                          MarkdownCode(change.after));
  }
  std::vector<std::string> unchecked;
  for (const CauseNote& note : verdict.not_checked) unchecked.emplace_back(note.cause.name());
  if (!unchecked.empty()) text += fmt::format("\n## Not checked\n\n{}\n", Join(unchecked, ", "));
  return text;
}

}  // namespace walkdown::inline report
