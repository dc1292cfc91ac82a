#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/redact.h"
#include "runs/record/capped_log.h"

namespace walkdown::inline runs {

// Both ends close at an exec.
struct Pipe {
  Pipe();
  explicit operator bool() const { return static_cast<bool>(read); }

  Descriptor read;
  Descriptor write;
};

// False once the other end takes no more.
bool WriteAll(int descriptor, std::string_view bytes);

// Passes a command's output on, and keeps a redacted copy. A terminal is left to the command, which may ask
// whether it has one.
class OutputCopy {
 public:
  explicit OutputCopy(const std::string& log);
  OutputCopy(const OutputCopy&) = delete;
  OutputCopy& operator=(const OutputCopy&) = delete;

  // Each of these three is for one of the processes, after a fork.
  void Redirect() const;
  void CloseCommandEnds();
  void CloseAll() { streams_.clear(); }

  // Returns when `woken` can be read, and now and then.
  void CopyUntil(const Descriptor& woken);
  // Copies what the command wrote. What its children go on writing is passed on by a process that stays
  // behind.
  void Finish();

 private:
  struct Stream {
    Pipe pipe;
    std::vector<int> numbers;  // Standard output and error are one stream when they lead to one place.
    std::string unended;       // A secret may come in two writes, so a line is logged once it is whole.
    Redactor redactor;
  };

  // The bytes that it copied. It closes a stream that has ended.
  std::size_t CopyFrom(Stream& stream);
  void Keep(Stream& stream, std::string_view bytes);

  Descriptor log_;
  std::vector<Stream> streams_;
  CappedLog capped_;
};

}  // namespace walkdown::inline runs
