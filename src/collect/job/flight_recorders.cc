// The dump that a rank's PyTorch writes when its watchdog fires. One that was there before the rank was seen
// is an earlier job's.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <map>

#include "base/disk.h"
#include "collect/job/large_dump.h"
#include "collect/registry.h"
#include "formats/read_source.h"
#include "model/observations/jobs_output.h"
#include "model/observations/placement.h"

/// @collectors `flight_recorders`
/// Every 2 s it looks for the dump that a rank's PyTorch writes in a hang, at `TORCH_FR_DUMP_TEMP_FILE` or in
/// its usual places. It is tested on real PyTorch with Gloo, in the lab.

namespace walkdown::inline collect {
namespace {

// A full buffer of 2,000 entries with their stacks takes a few megabytes.
constexpr off_t kLargestWholeDump = 16 << 20;
// Shortening this much takes a few seconds of the collector's deadline.
constexpr off_t kLargestDump = 128 << 20;
// The watchdog ends the process soon after it has written.
constexpr Duration kOutlive = 1min;

class FlightRecorderCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const Duration steady = machine().steady();
    for (const PlacedRank& rank : PlaceRanks(node)) {
      for (const std::string& prefix : rank.process->dumps)
        Watch(*rank.process, prefix + rank.process->context.rank, steady);
    }
    std::erase_if(dumps_, [&](const auto& entry) { return steady - entry.second.seen > kOutlive; });
    for (auto& [key, dump] : dumps_) {
      const std::optional<Descriptor> file = Changed(dump);
      if (file) Read(dump, *file, out);
      // The other ranks' dumps are as large, and each gets a pass of its own.
      if (file && std::get<2>(dump.version) > kLargestWholeDump) {
        for (auto& [other_key, other] : dumps_) other.seen = steady;
        break;
      }
    }
    return {};
  }

 private:
  struct Dump {
    Descriptor folder;  // The process's root or working folder.
    std::string path;
    unsigned owner = 0;
    int pid = 0;
    JobContext context;
    Duration seen{};
    std::tuple<time_t, long, off_t> version;
  };

  void Watch(const LocalProcess& process, const std::string& path, Duration steady) {
    const auto [entry, added] = dumps_.try_emplace({process.pid, path});
    Dump& dump = entry->second;
    dump.seen = steady;
    struct stat status{};
    const std::string folder = fs().Path(fmt::format("proc/{}/", process.pid));
    if (!added || ::stat(folder.c_str(), &status) != 0) return;
    const std::string start = folder + (path.starts_with('/') ? "root" : "cwd");
    dump = {Descriptor(::open(start.c_str(), O_PATH | O_CLOEXEC)),
            "./" + path,
            status.st_uid,
            process.pid,
            process.context,
            steady};
    Changed(dump);
  }

  // A user chose the path, so it must be a plain file of that user's.
  static std::optional<Descriptor> Changed(Dump& dump) {
    Descriptor file(dump.folder ? ::openat(*dump.folder, dump.path.c_str(), O_PATH | O_CLOEXEC) : -1);
    struct stat status{};
    if (!file || ::fstat(*file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != dump.owner)
      return std::nullopt;
    const std::tuple version(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size);
    if (std::exchange(dump.version, version) == version) return std::nullopt;
    return file;
  }

  static Observations Parse(const Dump& dump, const std::string& name, std::string_view bytes) {
    ByteStream stream = ByteStream::Of(bytes);
    // The reader takes the rank from the name's end, and the real name's prefix may end in digits too.
    Observations said = ReadSource("rank_" + dump.context.rank, stream);
    said.location = said.report.path = name;
    // The job chooses what the file holds.
    if (!said.report.formats.empty()) KeepWhatAJobKnows(said);
    return said;
  }

  static Observations ReadLarge(const Dump& dump, const std::string& name, const std::string& path) {
    const Result<ShortenedDump> shortened = std::get<2>(dump.version) > kLargestDump
                                                ? Failure(ErrorKind::kTooLarge, "it is larger than 128 MiB")
                                                : ShortenDump(path);
    if (!shortened && shortened.error().kind != ErrorKind::kTooLarge) return {};
    Observations said{.report = {.path = name, .formats = {"flight-recorder"}},
                      .refs = {{.kind = RefKind::kProcess, .pid = dump.pid}},
                      .ref_lines = {0}};
    if (shortened) said = Parse(dump, name, shortened->json);
    said.report.status = SourceStatus::kPartial;
    said.report.problems.push_back(
        {.message = shortened
                        ? fmt::format("it is larger than 16 MiB, so {} of its older operations were not read",
                                      shortened->left_out)
                        : "it was not read, since " + shortened.error().message});
    return said;
  }

  static void Read(const Dump& dump, const Descriptor& file, CollectorOutput& out) {
    const std::string name = dump.path.substr(2);
    const std::string path = fmt::format("/proc/self/fd/{}", *file);
    const bool large = std::get<2>(dump.version) > kLargestWholeDump;
    Observations said = large ? ReadLarge(dump, name, path)
                              : Parse(dump, name, out.Checked(ReadWholeFile(path)).value_or(""));
    // One that is still being written changes again.
    if (said.recorders.empty() && (!large || said.refs.empty())) return;
    said.job_id = dump.context.Job();
    said.ci_run = dump.context.ci_job_id;
    out.records.push_back(std::move(said));
  }

  std::map<std::pair<int, std::string>, Dump> dumps_;
};

}  // namespace

constexpr CollectorInfo kFlightRecorderCollector{.name = "flight_recorders",
                                                 .make = MakeCollector<FlightRecorderCollector>,
                                                 .period = 2s,
                                                 .watches = true};

}  // namespace walkdown::inline collect
