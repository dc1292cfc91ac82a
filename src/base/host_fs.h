#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <optional>
#include "base/descriptor.h"
#include "base/result.h"

namespace walkdown::inline base {

// Reads /proc, /sys and the like under a replaceable root. Paths are relative, as in "proc/stat". It is for
// one thread.
class HostFs {
 public:
  explicit HostFs(const std::string& root) : root_(root.ends_with('/') ? root : root + "/") {}

  std::string Path(std::string_view path) const { return root_ + std::string(path); }

  // The view holds until the next read.
  Result<std::string_view> Read(const std::string& path);
  // The same for a file that is read again and again. One of the kernel's stays open, which halves the cost.
  Result<std::string_view> Poll(const std::string& path);
  // The number at the start of a polled file.
  Result<double> PollNumber(const std::string& path);

  // These are empty when it cannot be read.
  std::string Text(const std::string& path);
  std::string LinkTarget(const std::string& path) const;
  std::vector<std::string> Names(const std::string& folder) const;
  bool Exists(const std::string& path) const;

 private:
  Result<std::string_view> ReadFrom(const Descriptor& file, const std::string& path);

  std::string root_;
  std::string buffer_;
  std::unordered_map<std::string, Descriptor> open_;
};

// The number that follows `key` at the start of a word, as in "MemTotal:  32 kB" or "total=17".
std::optional<double> NumberAfter(std::string_view text, std::string_view key);

}  // namespace walkdown::inline base
