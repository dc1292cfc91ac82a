#pragma once

#include <map>
#include <string>

#include "live/incidents/incidents.h"
#include "live/schedule/scope.h"

namespace walkdown::inline live {

// Decides what to diagnose and when: at once after a flag, then less and less often for a few minutes, since
// the rest of the evidence comes later; and now and then while an incident is open. Several threads may call,
// and each scope is with one at a time.
class DiagnosisScheduler {
 public:
  struct Counters {
    Counter flags;
    Counter diagnoses;
    Counter failures;
    Counter watched;
    Counter unexplained;  // Watched jobs with a symptom and no supported cause.
  };

  DiagnosisScheduler(Stores& stores, Fleet& fleet, Incidents& incidents, const Settings& settings, Log log)
      : stores_(stores), fleet_(fleet), incidents_(incidents), settings_(settings), log_(std::move(log)) {}

  // Runs the diagnosis that is most overdue. Routine ones mostly wait for the others. False when none is due.
  bool RunOne(Time now);

  const Counters& counters() const { return counters_; }

 private:
  struct FlaggedDevice {
    Time time;
    bool suspect = false;  // An incident or a finding names it.
  };
  struct Watch {
    Time flagged;
    Time urgent;
    Time pressing;  // When it last had a symptom, or any flag but that of a device's level.
    Time begun;     // When its job last said that it had.
    Time put_off;   // When a flag last was.
    Time until;
    Time next;
    std::optional<Time> last;
    std::map<std::string, FlaggedDevice> devices;
    bool unexplained = false;
    bool running = false;
  };
  struct Task {
    std::string name;
    Scope scope;
    Time flagged;
  };
  struct Diagnosed {
    std::optional<Time> again;
    bool unexplained = false;
    bool symptom = false;
    bool quiet = false;  // It is of a large job that keeps its pace.
    std::vector<std::string> unread_suspects;
  };

  static Look LookOf(const Watch& watch, Time now);
  // These hold the mutex.
  void Route(const FleetIndex& fleet, const Flag& flag, Time now);
  void Wake(const std::string& scope, const Device* device, Alarm alarm, Time now);
  void Greet(const std::string& job, Time now);
  void PutOff(const std::string& scope, const Device& device, Duration rest, Time now);
  void FollowIncidents(Time now);
  void TakeFlags(Time now);
  std::optional<Task> Begin(const std::string& name, Watch& watch, Time now);
  void Finish(const Task& task, const Result<Diagnosed>& done, Time now);

  Result<Diagnosed> Diagnose(const Task& task, Time now);

  Stores& stores_;
  Fleet& fleet_;
  Incidents& incidents_;
  const Settings& settings_;
  Log log_;
  Counters counters_;
  std::mutex mutex_;                      // Taken before those of the incidents and the fleet.
  std::map<std::string, Watch> watches_;  // By job. The empty name is for devices that run none.
  Time followed_;
  std::uint64_t begun_ = 0;  // Diagnoses.
};

}  // namespace walkdown::inline live
