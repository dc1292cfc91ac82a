#include "process/as_user.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <vector>

namespace walkdown::inline process {

Result<void> AsUser(unsigned user, unsigned group, const std::function<void()>& work) {
  if (::geteuid() == user) {
    work();
    return {};
  }
  const auto refusal = Failure(ErrorKind::kDenied, fmt::format("only root can act as user {}", user));
  if (::geteuid() != 0) return refusal;
  const gid_t own_group = ::getegid();
  std::vector<gid_t> own_groups(static_cast<std::size_t>(::getgroups(0, nullptr)));
  ::getgroups(static_cast<int>(own_groups.size()), own_groups.data());
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  ::getpwuid_r(user, &entry, texts.data(), texts.size(), &found);
  const bool changed =
      (found == nullptr ? ::setgroups(0, nullptr) : ::initgroups(entry.pw_name, group)) == 0 &&
      ::setegid(group) == 0 && ::seteuid(user) == 0;
  if (changed) work();
  if (::seteuid(0) != 0 || ::setegid(own_group) != 0) std::abort();
  ::setgroups(own_groups.size(), own_groups.data());
  return changed ? Result<void>() : refusal;
}

}  // namespace walkdown::inline process
