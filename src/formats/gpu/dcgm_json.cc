// `dcgmi diag -j` and `dcgmi health -c -j`. A result names its GPUs by "gpu_ids", "gpu_id" or "entity_id", by
// version:
//
//     {"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [{"name": "memory",
//       "results": [{"entity_group": "GPU", "entity_id": 1, "status": "Fail", "warnings": [{"warning":
//       "..."}]}]
//     {"body": {"GPU": {"children": {"1": {"children": {"Errors": {"children": {"Memory system": {
//       "value": "Failure", "overflow": ["..."]}}}}}}}}, "header": ["Health Monitor Report"]}
#include <fmt/format.h>

#include "base/text.h"
#include "formats/gpu/dcgm_results.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

class DcgmJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    sink().Ref({}, first_line());
    for (const Value run : (root["iterations"] ? root["iterations"] : root).Items()) {
      for (const std::string_view name : {"DCGM Diagnostic", "DCGM GPU Diagnostic"}) {
        if (run[name]) ReadDiagnostic(run[name]);
      }
    }
    ReadHealth(root["body"]);
  }

 private:
  void ReadDiagnostic(Value run) {
    std::vector<DcgmTest> tests;
    if (const std::string error = run["runtime_error"].Text(); !error.empty()) {
      tests.push_back({.name = "dcgmi diag",
                       .deployment = true,
                       .status = "fail",
                       .messages = {{{}, error, first_line()}}});
    }
    for (const Value category : run["test_categories"].Items()) {
      for (const Value entry : category["tests"].Items()) {
        if (!entry["name"]) continue;
        DcgmTest test{.name = entry["name"].Text(),
                      .deployment = category["category"].Text() == "Deployment"};
        test.line = LineWith(fmt::format("\"{}\"", test.name));
        for (const Value result : entry["results"].Items()) ReadResult(result, test);
        if (entry["test_summary"]) ReadResult(entry["test_summary"], test);
        tests.push_back(std::move(test));
      }
    }
    JudgeDcgmDiagnostic(tests, true, sink());
  }

  static void ReadResult(Value result, DcgmTest& test) {
    if (result["entity_group"] && result["entity_group"].Text() != "GPU") return;
    std::string gpus = result["gpu_ids"].Text() + result["gpu_id"].Text() + result["entity_id"].Text();
    // Up to version 3, a check of the set-up has one result for all GPUs, and its message names the one.
    if (test.deployment && !result["entity_id"]) gpus.clear();
    test.Note(result["status"].Text(), gpus);
    for (const Value warning : result["warnings"].Items()) {
      const std::string text = (warning["warning"] ? warning["warning"] : warning).Text();
      if (!text.empty()) test.messages.push_back({ParseInt(gpus), text, test.line});
    }
  }

  void ReadHealth(Value body) {
    std::vector<DcgmIncident> incidents;
    for (const auto& [group, entities] : body.Members()) {
      for (const auto& [id, entity] : entities["children"].Members()) {
        for (const auto& [system, state] : entity["children"]["Errors"]["children"].Members()) {
          std::string text = system + ":";
          for (const Value piece : state["overflow"].Items()) text.append(" ").append(piece.Text());
          incidents.push_back({state["value"].Text() == "Failure",
                               {group == "GPU" ? ParseInt(id) : std::nullopt, text, LineWith(system)}});
        }
      }
    }
    JudgeDcgmHealth(incidents, sink());
  }
};

bool ClaimsDcgmJson(std::string_view head) {
  static const Pattern kStart(
      R"re(^\s*\{\s*(?:"iterations"\s*:\s*\[\s*\{\s*)?"DCGM (?:GPU )?Diagnostic"|^\s*\{\s*"body"\s*:\s*\{\s*"(?:GPU|Overall Health)")re");
  static const Pattern kOtherKeyFirst(R"re(^\s*\{\s*"(?:metadata|entity_groups)"\s*:)re");
  return kStart.Find(head) || (kOtherKeyFirst.Find(head) && head.contains(R"("entity_group_id")"));
}

}  // namespace

const TextFormat kDcgmJson{"dcgmi-json", ClaimsDcgmJson, MakeParser<DcgmJsonParser>};

}  // namespace walkdown::inline formats
