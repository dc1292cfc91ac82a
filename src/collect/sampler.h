#pragma once

#include <map>

#include "collect/collector.h"
#include "collect/lane.h"

namespace walkdown::inline collect {

enum class CollectorState : std::uint8_t { kOk, kAbsent, kDenied, kBroken };

std::string_view ToString(CollectorState state);

// Runs the collectors side by side, and merges what they know. It is for one thread.
class Sampler {
 public:
  struct Slot {
    const CollectorInfo* info = nullptr;
    std::optional<CollectorState> state;  // Unset until its first pass ends, or is late.
    std::string detail;
    CollectorOutput collected;  // Its newest.
    bool fresh = false;         // It came in the last tick.
    Duration took{};
  };

  Sampler(const std::shared_ptr<const Machine>& machine, std::span<const CollectorInfo* const> collectors,
          const std::map<std::string, std::string>& checkpoints);

  // Starts those that are due, or on an idle node only those that watch. One that outlasts `patience` is
  // heard in a later tick.
  void Tick(bool all, Duration patience);

  std::span<Slot> slots() { return slots_; }
  // A new one after each change.
  const std::shared_ptr<const NodeFacts>& node() const { return node_; }

 private:
  struct Runner {
    std::shared_ptr<Collector> collector;
    Lane lane;
    Duration period{};
    Duration deadline{};
    std::optional<Duration> started;
    std::shared_ptr<Duration> took = std::make_shared<Duration>();
    NodeFacts facts;
    bool overdue = false;
    bool lacking = false;
  };

  void Start(Runner& runner, Duration steady);
  // True when its facts have changed.
  static bool Accept(Slot& slot, Runner& runner, CollectorOutput collected);
  void NoteDelay(Slot& slot, Runner& runner);
  void Merge();

  std::shared_ptr<const Machine> machine_;
  std::vector<Slot> slots_;
  std::vector<Runner> runners_;
  std::shared_ptr<const NodeFacts> node_ = std::make_shared<NodeFacts>();
};

}  // namespace walkdown::inline collect
