#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "store/state_store.h"

namespace walkdown::inline store {

// Which servers share the work, and which of them leads. Each holds a lease that it renews by a beat, and
// with it the keys that hash to its name.
//
// No clocks are compared. A server is dropped by one that has watched its beat stand still for a whole lease,
// and stops leading, by its own clock, well before that.
class Leases {
 public:
  Leases(StateStore& state, std::string name, Duration length, std::function<Duration()> steady)
      : state_(state), name_(std::move(name)), length_(length), steady_(std::move(steady)) {}

  // Joins or renews. Returns whether the servers have changed. One thread at a time calls these two.
  Result<bool> Beat(const std::string& url);
  Result<void> Leave();

  bool Held() const;
  // Empty unless this server leads. It rises with each new leader.
  std::optional<std::int64_t> Term() const;
  // These are as of the last beat. A URL is empty for this server itself.
  std::string OwnerOf(std::string_view key) const;
  std::string Leader() const;
  std::size_t servers() const;
  const std::string& name() const { return name_; }

 private:
  struct Roll {
    std::map<std::string, std::pair<std::string, std::int64_t>> servers;  // Each one's URL and beat.
    std::string leader;
    std::int64_t term = 0;
  };

  Result<Roll> Amend(const std::function<void(Roll&)>& change);
  void DropSilent(Roll& roll);

  StateStore& state_;
  std::string name_;
  Duration length_;
  std::function<Duration()> steady_;
  std::map<std::string, std::pair<std::int64_t, Duration>> watched_;  // A beat, and when it was first seen.

  mutable std::mutex mutex_;
  Roll roll_;
  std::optional<Duration> until_;
};

}  // namespace walkdown::inline store
