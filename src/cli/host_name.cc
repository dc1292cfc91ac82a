#include "cli/host_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline cli {

Result<std::string> HostName(const std::string& given) {
  std::array<char, 256> own{};
  ::gethostname(own.data(), own.size() - 1);
  std::string name = given.empty() ? std::string(Before(own.data(), ".")) : given;
  const auto allowed = [](char c) { return IsAlphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && IsAlphanumeric(name.front()) && std::ranges::all_of(name, allowed)) return name;
  return Failure(ErrorKind::kUsage, fmt::format(R"(expected a host's name, found "{}")", Excerpt(name)),
                 "--host");
}

}  // namespace walkdown::inline cli
