#include "server/repeat.h"

#include <condition_variable>
#include <mutex>

namespace walkdown::inline server {

std::jthread Repeat(const Log& log, std::function<Duration(const std::stop_token&)> step) {
  return std::jthread([log, step = std::move(step)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any woken;
    while (!stop.stop_requested()) {
      Duration rest = 1s;
      try {
        rest = step(stop);
      } catch (const std::exception& failure) {
        log(std::string("a bug in walkdown, or no memory left: ") + failure.what());
      }
      std::unique_lock lock(mutex);
      if (rest > 0s) woken.wait_for(lock, stop, rest, [] { return false; });
    }
  });
}

}  // namespace walkdown::inline server
