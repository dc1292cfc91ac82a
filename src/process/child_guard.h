#pragma once

#include "base/descriptor.h"

namespace walkdown::inline process {

// While one exists, each child of RunCommand ends when this process does, even by SIGKILL. A process of its
// own sees to that. Make it before any thread.
class ChildGuard {
 public:
  // Keeps one process group on the guard's list. With no guard, it does nothing.
  class Entry {
   public:
    explicit Entry(int group);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    int group_;
  };

  ChildGuard();
  ChildGuard(const ChildGuard&) = delete;
  ChildGuard& operator=(const ChildGuard&) = delete;
  ~ChildGuard();

 private:
  Descriptor line_;
  int pid_ = -1;
};

}  // namespace walkdown::inline process
