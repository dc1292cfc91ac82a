// Everything that diagnosis may know: joined, on one clock, and with no trace of its format.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/evidence/graph.h"
#include "model/evidence/series.h"
#include "model/observations/observations.h"
#include "model/observations/records.h"

namespace walkdown::inline model {

// Who said it, and on which host.
struct Voice {
  Speaker speaker = Speaker::kHost;
  std::optional<PartIndex> host;
};

template <typename Detail>
struct Placed : Detail {
  PartIndex part{};
  std::optional<Time> time;
  Origin origin;
  Voice voice;
};

using ProcessFailure =
    Placed<FailureDetail>;  // Its part is the NIC or rank that it names, else the host or job.
using Event = Placed<EventDetail>;
using Step = Placed<StepDetail>;              // Timed at its end.
using Collective = Placed<CollectiveDetail>;  // Its part is the rank, else the host.
using Work = Placed<WorkDetail>;
using Recorder = Placed<RecorderDetail>;
using Retransmission = Placed<RetransmissionDetail>;
using Benchmark = Placed<BenchmarkDetail>;
using TestOfHost = Placed<TestDetail>;
using Speed = Placed<SpeedDetail>;

struct Transfer {
  PartIndex sender{};  // NICs.
  PartIndex receiver{};
  bool rdma = false;
  double bytes_per_second = 0;
  std::vector<PartIndex> hops;
  Origin origin;
};

struct CitedSpecEntry : SpecEntry {
  Origin origin;
};

struct Transport {
  PartIndex host{};
  Network network = Network::kRdma;
  std::optional<bool> gpu_direct;
  Origin origin;
};

// One connection as sFlow saw it leave one port.
struct Flow {
  PacketKey packet;
  PartIndex egress{};
  std::optional<PartIndex> sender;  // NICs.
  std::optional<PartIndex> receiver;
  Interval seen;
  Origin origin;
};

struct Drop {
  PacketKey packet;
  std::uint32_t reason = 0;
  PartIndex device{};
  std::optional<PartIndex> egress;
  std::optional<PartIndex> sender;
  std::optional<PartIndex> receiver;
  std::optional<Time> time;
  Origin origin;
  std::uint32_t packets = 1;
};

// Any job's hold on a GPU or a whole host, as the scheduler or a metric's labels have it.
struct Tenancy {
  std::string job;
  std::string pod;
  PartIndex part{};
  Interval held;
  Origin origin;
};

// One run of a job, from a start to the end, a requeue or a restart.
struct Attempt {
  int number = 1;
  std::optional<Time> start;
  std::optional<Time> end;  // Set only once it has ended.
  Ending ending = Ending::kNone;
  std::string scheduler;
  std::string state;  // The scheduler's word. Empty when unknown.
  Origin origin;

  Interval Lifetime() const { return {start.value_or(Interval{}.from), end.value_or(Interval{}.to)}; }
};

struct OtherAttempt {
  int number = 0;
  std::vector<ProcessFailure> errors;  // Those with which it ended.
  std::optional<Interval> span;        // In which it is seen to run.
};

// The attempt that is judged. The evidence holds no record of the job's others.
struct Job : Attempt {
  PartIndex part{};
  std::set<PartIndex>
      hosts;  // Empty when only errors name any, since those leave out the hosts that were quiet.
  std::set<PartIndex> gpus;
  std::size_t size = 0;      // Ranks, including those that left no trace. 0 when unknown.
  bool size_stated = false;  // Otherwise it goes by the highest rank that was seen.
  std::vector<OtherAttempt> other_attempts;
  std::optional<Interval> span;  // Like theirs. Set only beside them.
};

struct ClockOffset {
  Duration ahead{};
  Origin origin;
};

struct Evidence : PlacedRecords<Placed> {
  std::vector<SourceReport> sources;  // Sorted by path.
  Counts counts;
  std::vector<std::string> notes;  // Assumptions made in joining, for the reader of the verdict.

  Graph graph;
  std::optional<Job> job;
  std::optional<PartIndex> focus;  // The host, GPU or port that was asked about.
  std::vector<Tenancy> tenancies;
  std::vector<DaemonSet> daemon_sets;
  std::optional<Interval> window;  // What the metrics and the job's own records span.
  std::map<PartIndex, ClockOffset> clocks;
  bool zone_unknown = false;  // Times without a zone stand beside others, and nothing shows theirs.
  std::set<PartIndex> hosts_with_kernel_log;
  std::set<PartIndex> hosts_with_whole_kernel_log;  // Not an excerpt, and not filtered.

  SeriesStore series;
  std::vector<Transport> transports;
  std::vector<Flow> flows;
  std::vector<Drop> drops;
  std::vector<Transfer> transfers;
  std::vector<CitedSpecEntry> spec;

  // The question is then whether the tested hosts are fit for work, and not what happened to any work.
  bool IsNodeCheck() const { return !job && !tests.empty(); }
};

std::set<PartIndex> TestedHosts(const Evidence& evidence);

std::optional<PartIndex> FindRank(const Graph& graph, const Job& job, int number);

// The host that holds the focus, or that the port in focus leads to.
std::optional<PartIndex> FocusHost(const Evidence& evidence);

// The time from one event to another, by their dates or else by the uptimes of one log.
std::optional<Duration> Elapsed(const Event& from, const Event& to);
// PATH[:LINE], or a query for the series.
std::string Cite(const Evidence& evidence, Origin origin);

}  // namespace walkdown::inline model
