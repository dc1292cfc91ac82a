#include "formats/gpu/dcgm_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/dcgm_reasons.h"
#include "formats/pattern.h"
#include "model/catalogue/xid.h"

/// @rules What DCGM's results show
/// - A GPU that fails a test of `dcgmi diag`, while at least half of the GPUs pass it, is `gpu.diagnostic`.
///   Where the message gives the reason, the cause is that one: memory, heat, the power brake, PCIe or
///   NVLink. A GPU that reaches 95% of a performance target is named and not drained.
/// - A whole run that passes rules `gpu.diagnostic` out, unless it ran only the Deployment checks.
/// - A test that fails on most GPUs, or on the only one, accuses a GPU only for a reason of its own, such as
///   a double-bit error.
/// - A missing library or a driver that does not fit is `config.software`. Other failures of the set-up, such
///   as persistence mode or a GPU in use, are quoted in an inconclusive verdict.
/// - `dcgmi health` gives the same causes, and its Warning drains nothing. A power violation is a busy GPU at
///   its cap, and is ignored, as is IMEX's status. "Healthy" rules nothing out, because DCGM reports it for
///   some GPUs that need a reset.

namespace walkdown::inline formats {
namespace {

// How the other GPUs did in the same test.
enum class DcgmPeers : std::uint8_t { kUnknown, kMostPass, kMostFail };

struct DcgmFinding {
  DcgmReason reason;
  DcgmMessage message;
};

std::optional<int> DcgmGpuOf(const DcgmMessage& message) {
  static const Pattern kNamed(R"(\bGPU ?(\d{1,2})\b)");
  const auto named = message.gpu ? std::nullopt : kNamed.Find(message.text);
  return named ? ParseInt((*named)[1]) : message.gpu;
}

// An Xid of the hardware says more than the test that it happened in.
bool ReportDcgmXid(const DcgmMessage& message, Sink& sink) {
  static const Pattern kCode(R"(Detected XID (\d+))");
  const auto match = message.gpu ? kCode.Find(message.text) : std::nullopt;
  const int code = match ? ParseInt((*match)[1]).value_or(0) : 0;
  const FaultClass fault = DescribeXid(code).fault;
  if (fault != FaultClass::kMemory && fault != FaultClass::kBus && fault != FaultClass::kFirmware)
    return false;
  const EventDetail event{
      .kind = EventKind::kXid, .code = code, .fault = fault, .text = Excerpt(message.text, 200)};
  sink.Add<EventDetail>(
      {event, GpuOrItsHost({.index = message.gpu}, message.line, sink), sink.now(), message.line});
  return true;
}

void ReportDcgmFinding(const DcgmFinding& finding, DcgmPeers peers, Sink& sink) {
  const auto& [reason, message] = finding;
  if (reason.scope == DcgmScope::kHarmless || ReportDcgmXid(message, sink)) return;
  GpuState state = reason.state;
  if (reason.scope == DcgmScope::kHost) {
    sink.Condition(sink.Ref({}, message.line), state.cause, state.weight, SingleSpaced(message.text),
                   message.line, std::string(state.predicate));
    return;
  }
  if ((reason.scope == DcgmScope::kBesidePeers && peers != DcgmPeers::kMostPass) ||
      (reason.scope == DcgmScope::kUnlessAll && peers == DcgmPeers::kMostFail))
    state.weight = Weight::kSymptom;
  ReportGpuState(state, GpuOrItsHost({.index = message.gpu}, message.line, sink), message.text, message.line,
                 sink);
}

DcgmPeers DcgmPeersIn(const DcgmTest& test) {
  if (test.failed.empty()) return DcgmPeers::kUnknown;
  if (test.passed.size() >= test.failed.size()) return DcgmPeers::kMostPass;
  // The line of those that passed may have been cut off.
  if (test.lists_exceptions && test.failed.size() == 1 && test.skipped.empty()) return DcgmPeers::kMostPass;
  return test.failed.size() > 1 ? DcgmPeers::kMostFail : DcgmPeers::kUnknown;
}

// The message that says the most of each GPU. The empty key holds those that name none.
std::map<std::optional<int>, DcgmFinding> DcgmFindingsIn(const DcgmTest& test) {
  std::map<std::optional<int>, DcgmFinding> findings;
  for (const DcgmMessage& message : test.messages) {
    const std::optional<int> gpu = DcgmGpuOf(message);
    const DcgmFinding finding{ExplainDcgmMessage(message.text),
                              {gpu, fmt::format("{}: {}", test.name, message.text), message.line}};
    const auto [known, added] = findings.try_emplace(gpu, finding);
    if (!added && finding.reason.rank < known->second.reason.rank) known->second = finding;
  }
  return findings;
}

void JudgeDcgmTest(const DcgmTest& test, Sink& sink) {
  std::map<std::optional<int>, DcgmFinding> findings = DcgmFindingsIn(test);
  const bool all_fail = test.failed.empty() && test.status == "fail";
  const auto general = findings.find(std::nullopt);
  const DcgmFinding usual = general != findings.end() ? general->second
                                                      : DcgmFinding{ExplainDcgmMessage(test.name),
                                                                    {{}, test.name + ": Fail", test.line}};
  if (!test.failed.empty()) findings.erase(std::nullopt);
  for (const int gpu : test.failed) findings.try_emplace(gpu, usual).first->second.message.gpu = gpu;
  if (all_fail && findings.empty()) findings.emplace(std::nullopt, usual);

  const DcgmPeers peers = all_fail && findings.size() > 1 ? DcgmPeers::kMostFail : DcgmPeersIn(test);
  // An excerpt may start below the test's result.
  const bool no_result =
      test.status.empty() && test.passed.empty() && test.failed.empty() && test.skipped.empty();
  for (auto& [gpu, finding] : findings) {
    DcgmReason& reason = finding.reason;
    if (!all_fail && !no_result && !(gpu && test.failed.contains(*gpu))) {
      // A message beside a pass or a skip matters only if it is about the GPU's own hardware.
      if (reason.scope != DcgmScope::kGpu) continue;
      reason.state.weight = std::max(reason.state.weight, Weight::kMinor);
    }
    if (test.deployment && !reason.known) {
      reason = {{"config.software"_cause, Weight::kSymptom, "failed DCGM's checks of its set-up"},
                DcgmScope::kHost};
    }
    ReportDcgmFinding(finding, peers, sink);
  }
}

}  // namespace

void DcgmTest::Note(std::string_view result, std::string_view gpus) {
  const std::string said = Lower(result.substr(0, 4));
  bool any = false;
  for (const std::string_view item : Split(gpus, ',')) {
    const std::optional<int> gpu = ParseInt(Trim(item));
    if (!gpu) continue;
    any = true;
    if (said == "pass" || said == "warn") {
      passed.insert(*gpu);
    } else {
      (said == "fail" ? failed : skipped).insert(*gpu);
    }
  }
  if (!any) status = said;
}

void JudgeDcgmDiagnostic(std::span<const DcgmTest> tests, bool whole, Sink& sink) {
  const DcgmTest* ran = nullptr;
  for (const DcgmTest& test : tests) {
    JudgeDcgmTest(test, sink);
    whole = whole && test.status != "fail" && test.failed.empty();
    if (!test.deployment && (test.status == "pass" || !test.passed.empty())) ran = &test;
  }
  if (!whole || ran == nullptr) return;
  const auto clear = [&](std::optional<int> gpu) {
    sink.Condition(GpuOrItsHost({.index = gpu}, ran->line, sink), "gpu.diagnostic"_cause, Weight::kClear,
                   ran->name + ": Pass", ran->line);
  };
  if (ran->passed.empty()) clear(std::nullopt);
  for (const int gpu : ran->passed) clear(gpu);
}

// The report leaves out the healthy GPUs. A GPU after the first has at least one healthy peer if it alone has
// this trouble.
void JudgeDcgmHealth(std::span<const DcgmIncident> incidents, Sink& sink) {
  std::vector<DcgmFinding> findings;
  std::map<CauseId, std::set<std::optional<int>>> troubled;
  for (const auto& [failure, message] : incidents) {
    DcgmFinding finding{ExplainDcgmMessage(message.text), {DcgmGpuOf(message), message.text, message.line}};
    GpuState& state = finding.reason.state;
    if (!finding.reason.known) state = {state.cause, Weight::kSymptom, "is not healthy by DCGM's watches"};
    if (!failure) state.weight = std::max(state.weight, Weight::kMinor);
    troubled[state.cause].insert(finding.message.gpu);
    findings.push_back(std::move(finding));
  }
  for (const DcgmFinding& finding : findings) {
    DcgmPeers peers = finding.message.gpu > 0 ? DcgmPeers::kMostPass : DcgmPeers::kUnknown;
    if (troubled[finding.reason.state.cause].size() > 1) peers = DcgmPeers::kMostFail;
    ReportDcgmFinding(finding, peers, sink);
  }
}

std::optional<std::pair<std::string_view, std::string_view>> DcgmCells(std::string_view text) {
  if (!text.starts_with('|')) return std::nullopt;
  text.remove_prefix(1);
  if (text.ends_with('|')) text.remove_suffix(1);
  if (std::ranges::count(text, '|') != 1) return std::nullopt;
  return std::pair(Before(text, "|"), After(text, "|"));
}

}  // namespace walkdown::inline formats
