#include "resolve/topology/host_folders.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/observations/jobs_output.h"

namespace walkdown::inline resolve {
namespace {

struct FolderOfFile {
  std::string_view parent;
  std::string_view name;
};

FolderOfFile FolderOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  const std::string_view folder = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  const std::string_view name = FileName(folder);
  return {folder.substr(0, folder.size() - name.size()), name};
}

}  // namespace

bool MayNameHost(std::string_view folder) {
  const std::string lower = Lower(folder);
  const auto of_name = [](char c) { return IsAlphanumeric(c) || c == '-' || c == '.'; };
  return !folder.empty() && IsLetter(folder.front()) && std::ranges::all_of(folder, of_name) &&
         !ContainsAny(lower, {"rank", "run", "attempt", "log", "job", "task", "exp", "try", "version",
                              "before", "after", "good", "bad", "baseline"}) &&
         lower != "old" && lower != "new";
}

std::map<std::uint32_t, std::string_view> FindHostFolders(std::span<const Source> sources) {
  std::map<std::pair<std::string_view, std::string_view>, std::set<std::string_view>>
      siblings;  // By parent and format.
  for (const Source& source : sources) {
    const auto [parent, name] = FolderOf(source.said.location);
    if (!MayNameHost(name) || IsJobsOutput(source.said.report)) continue;
    for (const std::string& format : source.said.report.formats) siblings[{parent, format}].insert(name);
  }
  std::set<std::pair<std::string_view, std::string_view>> of_hosts;
  for (const auto& [key, names] : siblings) {
    if (names.size() < 2) continue;
    for (const std::string_view name : names) of_hosts.emplace(key.first, name);
  }
  std::map<std::uint32_t, std::string_view> folders;
  for (const Source& source : sources) {
    const auto [parent, name] = FolderOf(source.said.location);
    if (of_hosts.contains({parent, name})) folders.emplace(source.number, name);
  }
  return folders;
}

}  // namespace walkdown::inline resolve
