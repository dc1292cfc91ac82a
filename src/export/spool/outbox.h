#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "export/spool/sender.h"

namespace walkdown::inline exporting {

// Everything between an output and its destinations: packers, the spool, and a thread for each sender.
class Outbox {
 public:
  static Result<std::unique_ptr<Outbox>> Start(const AgentConfig& config, const Clock& now, const Log& log);
  Outbox() = default;
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  // Waits for the requests that are under way.
  ~Outbox();

  Checkpoints checkpoints() const { return spool_->checkpoints(); }
  // These five are for one thread.
  void Add(std::size_t collector, std::string_view name, const CollectorOutput& collected,
           const SharedEnricher& enricher);
  // With `cardinality`, only the server's stream takes measurements from Add, and the rest take these.
  void AddReduced(const CollectorOutput& reduced, const SharedEnricher& plain);
  // The server gets every sample for a while, and those of the last minutes.
  void SendDetail(Time now);
  void Seal(Time now);
  // Tries hard until then. True when all was sent.
  bool Flush(std::chrono::steady_clock::time_point until);

  // What another program sent. False when no destination takes its kind.
  bool Relay(const EncodedBatch& encoded_batch);
  // Its own metrics.
  void Describe(CollectorOutput& out) const;
  // What is wrong at the moment, in words.
  std::vector<std::string> Troubles() const;

 private:
  void Run(Sender& sender);
  void Wake();

  std::vector<Protocol> protocols_;  // Of each sender.
  std::unique_ptr<Spool> spool_;
  bool reduces_ = false;
  Interval detailed_{Time(), Time()};
  std::unique_ptr<Packer> stream_;
  std::vector<std::unique_ptr<Packer>> packers_;
  std::vector<std::unique_ptr<Sender>> senders_;
  Checkpoints checkpoints_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t appended_ = 0;
  std::map<const Sender*, std::uint64_t> sent_;  // Of `appended_`.
  bool hurried_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace walkdown::inline exporting
