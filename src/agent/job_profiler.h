#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <atomic>
#include "agent/agent.h"

namespace walkdown::inline agent {

// Asks the server now and then whether a job on this host has an incident, and profiles it if so. The server
// chooses only the job: what is run is in this host's own configuration.
class JobProfiler {
 public:
  // Null when it is turned off, or no destination is a walkdown server. The agent must outlive it.
  static std::unique_ptr<JobProfiler> Start(const Agent& agent, const Log& log);
  JobProfiler(const Agent& agent, HttpSend send, Log log)
      : agent_(agent), send_(std::move(send)), log_(std::move(log)) {}

  // Returns at once. False while an outside profiler or a request may still hold its thread.
  bool Stop();

 private:
  void Watch(const std::stop_token& stop);
  // False once it is told to stop.
  bool Rest(const std::stop_token& stop, Duration length);
  // False when the server wants none.
  bool ProfileOne(const std::stop_token& stop, const NodeFacts& node);
  Result<std::string> Take(const std::stop_token& stop, const std::vector<const LocalProcess*>& processes);

  const Agent& agent_;
  HttpSend send_;
  Log log_;
  std::atomic<bool> busy_ = false;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  std::jthread thread_;
};

}  // namespace walkdown::inline agent
