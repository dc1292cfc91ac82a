#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

// A thread for work that may never return: nothing interrupts a call that is stuck in a driver. The work must
// own all that it uses, since it is left behind when the lane is destroyed.
class Lane {
 public:
  using Work = std::function<void(CollectorOutput&)>;

  Lane();
  Lane(Lane&&) noexcept = default;
  Lane& operator=(Lane&&) = delete;
  ~Lane();

  // From Start until Finish has given the result.
  bool busy() const { return busy_; }
  void Start(Time now, Work work);
  // Waits until then at most. Empty while the work goes on, or when there is none.
  std::optional<CollectorOutput> Finish(std::chrono::steady_clock::time_point until = {});

  // How many threads were left behind and still run.
  static int Abandoned();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
  bool busy_ = false;
};

}  // namespace walkdown::inline collect
