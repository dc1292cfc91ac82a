#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "base/redact.h"
#include "formats/stream/stream.h"
#include "live/intake/filing.h"
#include "live/intake/sample_intake.h"

namespace walkdown::inline live {

enum class SpeaksFor : std::uint8_t { kAnyHost, kOwnHost };

struct Shipper {
  std::string host;  // That of the sources that name none. It may be empty, when it speaks for any.
  SpeaksFor speaks_for = SpeaksFor::kAnyHost;
};

// Stores logs, spans and observations of the live fleet. After a failure, the sender should try the whole
// request again. Any thread may call.
class RecordIntake {
 public:
  struct Counters {
    Counter log_entries;
    Counter spans;
    Counter batches;
    Counter repeated_batches;
    Counter missed_batches;
    Counter not_believed;  // Xid lines outside a host's own log.
  };

  RecordIntake(Stores& stores, Fleet& fleet, SampleIntake& samples, const Settings& settings)
      : stores_(stores), fleet_(fleet), samples_(samples), settings_(settings) {}

  Result<Receipt> WriteLogs(std::vector<LogBatch> batches, Time now,
                            SpeaksFor speaks_for = SpeaksFor::kAnyHost);
  Result<void> WriteSpans(std::vector<Span> spans, Time now);
  Result<Receipt> Write(StreamBatch batch, const Shipper& shipper, Time now);

  // After another server may have read the same logs and agents.
  void ForgetLines();

  const Counters& counters() const { return counters_; }

 private:
  struct Stream {
    Redactor redactor;
    LogStream of_job;
    LogStream of_host{Speaker::kHost};
    std::uint32_t next_line = 0;  // Zero until the store has been asked.
    Time used;
  };
  struct Piece {
    Observations said;
    Shipper shipper;
    Time time;
  };
  using Arrived = std::vector<Piece>;

  Result<Stream*> StreamAt(const std::string& path, Time now);
  Result<bool> IsRepeated(const StreamBatch& batch);
  void NotePosition(const StreamPosition& position);
  // The lock is held before and after.
  Result<Receipt> Store(Arrived arrived, RecordBatch batch, Time now, std::unique_lock<std::mutex>& lock);
  Result<Receipt> File(Arrived arrived, SampleBatch& samples, Filed& filed, Time now);
  void FlagNewWiring(const FleetIndex& fleet, Filed& filed);

  Stores& stores_;
  Fleet& fleet_;
  SampleIntake& samples_;
  const Settings& settings_;
  Counters counters_;
  std::mutex mutex_;  // Taken before those of the samples and the fleet.
  std::map<std::string, Stream> streams_;
  // By agent and boot id. The store has only the number of the last batch that held more than samples.
  std::map<std::pair<std::string, std::string>, std::uint64_t> positions_;
  std::unordered_map<std::string, std::size_t> wiring_;  // A hash of each slot's cables.
};

}  // namespace walkdown::inline live
