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

std::string ArchivePathFor(std::string path, const std::string& host) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    path = std::filesystem::path(path) / "%h.tar.gz";
  while (path.contains("%h")) path.replace(path.find("%h"), 2, host);
  return path;
}

}  // namespace walkdown::inline cli
