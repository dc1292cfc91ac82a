#include "collect/host_links.h"

#include <ranges>
#include <vector>

#include "base/text.h"

namespace walkdown::inline collect {

std::string FollowHostLinks(const HostFs& fs, std::string_view path) {
  // The kernel's own limit.
  constexpr int kMostSymbolicLinks = 40;
  std::vector<std::string> done;
  std::vector<std::string> left;  // The next name is last.
  const auto prepend = [&left](std::string_view more) {
    const std::vector<std::string_view> names = Split(more, '/');
    for (const std::string_view name : std::views::reverse(names)) left.emplace_back(name);
  };
  prepend(path);
  for (int links = 0; !left.empty();) {
    std::string name = std::move(left.back());
    left.pop_back();
    if (name == ".." && !done.empty()) done.pop_back();
    if (name.empty() || name == "." || name == "..") continue;
    done.push_back(std::move(name));
    const std::string target = links < kMostSymbolicLinks ? fs.LinkTarget(Join(done, "/")) : "";
    if (target.empty()) continue;
    ++links;
    done.resize(target.starts_with('/') ? 0 : done.size() - 1);
    prepend(target);
  }
  return Join(done, "/");
}

}  // namespace walkdown::inline collect
