#include "cli/outputs.h"

#include <filesystem>

namespace walkdown::inline cli {

Result<void> CheckNothingIsOverwritten(std::vector<std::string> inputs,
                                       const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    for (const std::string& other : inputs) {
      std::error_code ignored;
      if ((other == output && other != "-") || std::filesystem::equivalent(other, output, ignored))
        return Failure(ErrorKind::kUsage, "this is also an input or another report, and would be overwritten",
                       output);
    }
    inputs.push_back(output);
  }
  return {};
}

}  // namespace walkdown::inline cli
