#include "support/pastes.h"

namespace walkdown {
namespace {

// A row of `dcgmi diag`, wrapped as it wraps.
std::string DiagRow(std::string_view name, std::string_view text) {
  std::string rows;
  for (std::size_t at = 0; at < text.size(); at += 45)
    rows += fmt::format("| {:26}| {:47}|\n", at == 0 ? name : "", text.substr(at, 45));
  return rows;
}

std::string DiagTable(std::string_view section, const std::string& rows) {
  return fmt::format(
      "Successfully ran diagnostic for group.\n+---+---+\n{}+===+===+\n+-----  {}  ---+---+\n{}+---+---+\n",
      DiagRow("Diagnostic", "Result"), section, rows);
}

// GPU 1 of three fails, in the tables of versions 3 and 4 and in their JSON.
std::vector<std::string> DiagFormsOf(const std::string& reason) {
  const std::string version3 = DiagRow("Diagnostic", "Pass - GPUs: 0, 2") + DiagRow("", "Fail - GPU: 1") +
                               DiagRow("Warning", "GPU 1 " + reason);
  const std::string version4 = DiagRow("diagnostic", "Fail") + DiagRow("", "GPU0: Pass") +
                               DiagRow("", "GPU1: Fail") + DiagRow("Warning: GPU1", reason) +
                               DiagRow("", "GPU2: Pass");
  const auto json = [&](std::string_view root, std::string_view key) {
    return fmt::format(
        R"({{"{0}": {{"test_categories": [{{"category": "Hardware", "tests": [{{"name": "Diagnostic", "results": [
{{"{1}": 0, "status": "Pass"}}, {{"{1}": 1, "status": "Fail", "warnings": [{{"warning": "{2}"}}]}}]}}]}}]}}}})",
        root, key, reason);
  };
  return {DiagTable("Hardware", version3),
          version3,
          DiagTable("Hardware", version4),
          version4,
          json("DCGM GPU Diagnostic", "gpu_id"),
          json("DCGM Diagnostic", "entity_id"),
          R"({"entity_groups": [{"entity_group_id": 1}], )" + json("DCGM Diagnostic", "entity_id").substr(1)};
}

TEST(DcgmDiag, TheReasonGivesTheCauseInEveryForm) {
  const std::map<std::string, std::vector<std::string>> cases{
      {"Something new went wrong", {"gpu.diagnostic gpu/n1/1", "drain"}},
      {"Error using CUDA API cudaDeviceSynchronize 'an illegal memory access was encountered'",
       {"gpu.diagnostic gpu/n1/1", "drain"}},
      {"After a while there were as many as ten thermal violations for GPU 1",
       {"gpu.thermal gpu/n1/1", "drain"}},
      {"had uncorrectable memory errors and row remapping failed.", {"gpu.memory gpu/n1/1", "drain"}},
      {"had memory errors and row remappings are pending", {"gpu.memory gpu/n1/1"}},
      {"Detected XID 79 for GPU 1", {"gpu.lost gpu/n1/1", "drain"}},
      {"Max power of 297.0 did not reach desired power minimum target_power_min_ratio of 300.0 for GPU 1",
       {"gpu.diagnostic gpu/n1/1"}},
      {"Max power of 120.0 did not reach desired power minimum target_power_min_ratio of 300.0 for GPU 1",
       {"gpu.diagnostic gpu/n1/1", "drain"}},
      {"Max power of 120.0 did not reach desire", {"gpu.diagnostic gpu/n1/1"}},
      {"Error using CUDA API cuCtxCreate 'out of memory'", {}}};
  for (const auto& [reason, expected] : cases) {
    for (const std::string& paste : DiagFormsOf(reason)) EXPECT_EQ(JudgedPaste(paste), expected) << paste;
  }
}

TEST(DcgmDiag, AWrappedMessageIsQuotedWhole) {
  const std::string reason =
      "Found that the forty-fifth character is in a word, and that the ninetieth is a gap between two words";
  const Observations said = Observe("diag", DiagFormsOf(reason).front());
  ASSERT_EQ(said.events.size(), 1);
  EXPECT_EQ(said.events.front().detail.text, "Diagnostic: GPU 1 " + reason);
}

TEST(DcgmDiag, AFailureOfEveryGpuOrOfTheSetUpAccusesNoGpu) {
  for (const std::string& paste :
       {DiagTable("Integration", DiagRow("PCIe", "Fail - All") +
                                     DiagRow("Warning", "GPU 0 Error using CUDA API x") +
                                     DiagRow("Warning", "GPU 1 Error using CUDA API x")),
        DiagTable("Stress", DiagRow("Targeted Power", "Fail - All")),
        DiagTable("Deployment", DiagRow("Persistence Mode", "Fail") +
                                    DiagRow("Error", "Persistence mode for GPU 0 is disabled."))}) {
    EXPECT_THAT(JudgedPaste(paste), IsEmpty()) << paste;
    EXPECT_THAT(ConditionsOfPaste(paste, Weight::kSymptom), Not(IsEmpty())) << paste;
  }
  EXPECT_THAT(JudgedPaste(DiagRow("CUDA Main Library", "Fail") +
                          DiagRow("Error", "Cannot open library libcuda.so.1: 'x'")),
              ElementsAre("config.software host/n1"));
  EXPECT_THAT(
      JudgedPaste(DiagRow("Page Retirement/Row Remap", "Fail") +
                  DiagRow("Error", "GPU 3 had uncorrectable memory errors and row remapping failed.")),
      ElementsAre("gpu.memory gpu/n1/3", "drain"));
}

TEST(DcgmDiag, OnlyAWholeRunOfRealTestsIsClear) {
  const std::string passed = DiagRow("GPU Memory", "Pass - All");
  EXPECT_THAT(ConditionsOfPaste(DiagTable("Hardware", passed), Weight::kClear),
              ElementsAre("gpu.diagnostic"));
  for (const std::string& paste : {passed, DiagTable("Deployment", DiagRow("Denylist", "Pass")),
                                   DiagTable("Hardware", DiagRow("GPU Memory", "Skip - All"))})
    EXPECT_THAT(ConditionsOfPaste(paste, Weight::kClear), IsEmpty()) << paste;
}

TEST(DcgmDiag, AnotherTableOfResultsIsNotRead) {
  EXPECT_THAT(Observe("ci", "| lint | Pass |\n| unit | Fail |\n").report.formats, IsEmpty());
}

std::string HealthRows(int gpu, std::string_view health, std::string_view message) {
  return fmt::format("| -> {0} | {1} |\n|    -> Errors | |\n|       -> Some system | {1} |\n| | {2} |\n", gpu,
                     health, message);
}

TEST(DcgmHealth, AFailureDrainsAWarningDoesNotAndThePowerCapIsHarmless) {
  const std::string head = "| Health Monitor Report |\n| Overall Health | Failure |\n| GPU | |\n";
  EXPECT_THAT(
      JudgedPaste(head + HealthRows(2, "Failure", "Detected 1 volatile double-bit ECC error(s) in GPU 2.")),
      ElementsAre("gpu.memory gpu/n1/2", "drain"));
  EXPECT_THAT(
      JudgedPaste(HealthRows(2, "Warning", "Detected more than 8 PCIe replays per minute for GPU 2 : 99")),
      ElementsAre("pcie.degraded gpu/n1/2"));
  EXPECT_THAT(Observe("health", head + HealthRows(0, "Warning",
                                                  "Detected clocks event due to power violation in GPU 0."))
                  .events,
              IsEmpty());
  EXPECT_THAT(Observe("health", "| Overall Health | Healthy |\n").events, IsEmpty());
}

TEST(DcgmHealth, LinksThatAreDownOnEveryCardAccuseNone) {
  const auto down = [](int gpu) {
    return HealthRows(gpu, "Failure", fmt::format("GPU {}'s NvLink link 0 is currently down", gpu));
  };
  EXPECT_THAT(JudgedPaste(down(3)), ElementsAre("nvlink.down gpu/n1/3", "drain"));
  EXPECT_THAT(JudgedPaste(down(0) + down(1)), IsEmpty());
}

TEST(DcgmHealth, ReadsJson) {
  EXPECT_THAT(
      JudgedPaste(
          R"({"body": {"GPU": {"children": {"1": {"children": {"Errors": {"children": {"Memory system":
{"value": "Failure", "overflow": ["GPU had an uncontained", "error"]}}}}}}}}, "header": ["Health Monitor Report"]})"),
      ElementsAre("gpu.memory gpu/n1/1", "drain"));
}

}  // namespace
}  // namespace walkdown
