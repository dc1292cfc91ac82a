#include "collect/lane.h"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace walkdown::inline collect {
namespace {

std::atomic<int> abandoned_threads = 0;

}  // namespace

struct Lane::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  Work work;
  CollectorOutput collected;
  bool working = false;
  bool closed = false;

  void Run() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return working || closed; });
      if (!working) return;
      lock.unlock();
      try {
        std::exchange(work, {})(collected);
      } catch (const std::exception& failure) {
        collected.gap = Error{.kind = ErrorKind::kUnreadable,
                              .message = std::string("a bug in walkdown: ") + failure.what()};
      }
      lock.lock();
      working = false;
      if (closed) --abandoned_threads;
      lock.unlock();
      changed.notify_all();
      lock.lock();
    }
  }
};

Lane::Lane() : shared_(std::make_shared<Shared>()) {}

Lane::~Lane() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->closed = true;
  const bool working = shared_->working;
  if (working) ++abandoned_threads;
  lock.unlock();
  shared_->changed.notify_all();
  working ? thread_.detach() : thread_.join();
}

void Lane::Start(Time now, Work work) {
  busy_ = true;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->work = std::move(work);
    shared_->collected = {.time = now};
    shared_->working = true;
  }
  shared_->changed.notify_all();
  if (!thread_.joinable()) thread_ = std::thread([shared = shared_] { shared->Run(); });
}

std::optional<CollectorOutput> Lane::Finish(std::chrono::steady_clock::time_point until) {
  if (!busy_) return std::nullopt;
  std::unique_lock lock(shared_->mutex);
  if (!shared_->changed.wait_until(lock, until, [this] { return !shared_->working; })) return std::nullopt;
  busy_ = false;
  return std::move(shared_->collected);
}

int Lane::Abandoned() { return abandoned_threads; }

}  // namespace walkdown::inline collect
