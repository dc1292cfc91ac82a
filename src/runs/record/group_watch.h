#pragma once

#include <sys/types.h>

#include "base/descriptor.h"

namespace walkdown::inline runs {

// Tells a signal that was sent to a whole process group or cgroup from one that was sent to this process
// alone. The kernel does not say, so an idle child stays in the group, where it gets only the first kind.
class GroupWatch {
 public:
  // The caller has blocked the signals that it will ask about, ignores SIGPIPE, and has no other thread.
  GroupWatch();
  GroupWatch(const GroupWatch&) = delete;
  GroupWatch& operator=(const GroupWatch&) = delete;
  ~GroupWatch();

  // For the handler of `signal`, and safe there. False when it cannot tell, so that no signal is lost.
  bool AlsoGot(int signal);

 private:
  pid_t pid_ = -1;
  Descriptor questions_;
  Descriptor answers_;
  bool answering_ = true;
};

}  // namespace walkdown::inline runs
