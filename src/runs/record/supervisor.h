#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/time.h"

// The process that stands between a CI system and its test. It does as little as it can: all the recording is
// another process's, whose crash or hang cannot touch the test.
namespace walkdown::inline runs {

// What the supervisor tells the recorder once the command has ended.
struct CommandEnd {
  int wait_status = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  double cpu_wait_seconds = -1;  // Of its first thread. Negative when unknown.
  double first_thread_cpu_seconds = 0;
  double io_bytes = 0;
};

// The recorder's ends of its pipes.
struct RecorderLine {
  int command_pid = 0;
  Descriptor ready;    // It writes variables for the command, each ending in a zero byte, and closes this.
  Descriptor ending;   // It reads one CommandEnd, or the end of the pipe if the supervisor was killed.
  Descriptor remarks;  // Lines for standard error.
};

struct Supervision {
  std::vector<std::string> command;
  std::string log;      // A path.
  Duration patience{};  // For the recorder, after the command has ended.
  std::function<void(RecorderLine)> record;
};

// Ends this process as the command ended. It must have no other thread.
[[noreturn]] void Supervise(const Supervision& supervision);
// Becomes the command.
[[noreturn]] void RunBare(const std::vector<std::string>& command);

}  // namespace walkdown::inline runs
