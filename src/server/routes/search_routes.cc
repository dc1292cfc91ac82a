// One box for a job, a CI run, a host, a pod, a UUID, an address or a port.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "live/fleet/fleet_views.h"
#include "model/evidence/part_id.h"
#include "model/observations/scheduling.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "server/run_store.h"
#include "server/uploads.h"

namespace walkdown::inline server {
namespace {

constexpr std::size_t kMostResults = 50;
// An older job is found by its whole id.
constexpr Duration kSearchedJobs = std::chrono::days(7);

// The name of the job, GPU or device that an id begins with, in lower case. Empty for a text that is no id of
// a part inside one of those.
std::string HolderOf(const PartId& id) {
  using enum PartKind;
  const std::string name = Lower(id.name());
  if (id.Is(kRank)) return name.substr(0, name.rfind('/'));
  if (id.Is(kLink)) return std::string(Before(name, ":"));
  const bool inside = std::ranges::any_of(std::array{kGpu, kNvlink, kNvswitch, kNic, kPort, kDisk},
                                          [&](PartKind kind) { return id.Is(kind); });
  return inside && name.contains('/') ? std::string(Before(name, "/")) : "";
}

class Finder {
 public:
  explicit Finder(std::string_view typed)
      : typed_(typed), lower_(Lower(typed)), holder_(HolderOf(PartId(typed_))) {}

  void AddJobs(const std::vector<JobRun>& runs) {
    for (const JobRun& run : runs) {
      const std::string started = "started " + Rfc3339(run.start);
      Offer(run.id, "job/" + run.id, started);
      Offer(run.ci_run, "job/" + run.id, fmt::format("of CI run {}, {}", run.ci_run, started));
      OfferInside(run.id);
      if (OwnerOfPod(typed_) == run.id) Add("job/" + run.id, "owns a pod of that name, " + started, false);
    }
  }

  void AddDevices(const std::vector<DeviceSpellings>& devices) {
    for (const DeviceSpellings& device : devices) {
      const std::string id = (device.is_switch ? "switch/" : "host/") + device.key;
      if (Matches(device.key) || lower_ == "host/" + device.key || lower_ == "switch/" + device.key ||
          DeviceKey(typed_) == device.key)
        Add(id, "", !Matches(device.key) || device.key == lower_);
      OfferInside(device.key);
      if (device.spellings.contains(lower_) || device.addresses.contains(lower_))
        Add(id, "has the address or name " + typed_, true);
    }
  }

  void AddGpus(const std::vector<GpuStatus>& gpus) {
    for (const auto& [host, name, gpu, fresh] : gpus) {
      if (gpu.uuid.empty()) continue;
      OfferInside(gpu.uuid);
      if (Matches(gpu.uuid) || Matches(gpu.pod) || lower_.starts_with("gpu/")) {
        Offer(gpu.uuid, "gpu/" + gpu.uuid, "in " + host);
        Offer(gpu.pod, "gpu/" + gpu.uuid, fmt::format("in {}, last held by pod {}", host, gpu.pod));
      }
    }
  }

  // The server knows ports only by reading their device, so this is a guess until it is opened.
  void AddPort(const Fleet& fleet) {
    const std::string& name = typed_;
    const std::size_t split = name.find_first_of(":/");
    const std::optional<DeviceSpellings> device = DeviceNamed(fleet, name.substr(0, split));
    if (split == std::string::npos || split + 1 == name.size() || !device) return;
    if (name.contains('~')) {
      Add("link/" + name, "of " + device->key, true);
      return;
    }
    // An exporter's address. Only a switch has ports that go by a number.
    constexpr int kLastPortOfSwitch = 1023;
    if (const std::optional<int> number = ParseInt(name.substr(split + 1));
        number && (!device->is_switch || number > kLastPortOfSwitch)) {
      Add((device->is_switch ? "switch/" : "host/") + device->key, "has an exporter at " + name, true);
      return;
    }
    Add(fmt::format("{}/{}/{}", device->is_switch ? "port" : "nic", device->key, name.substr(split + 1)),
        "of " + device->key, true);
  }

  // Storage and NVLink domains belong to no one host, so these are guesses too.
  void AddShared() {
    const PartId id(typed_);
    if (id.Is(PartKind::kMount) || id.Is(PartKind::kNvdomain)) Add(typed_, "", true);
  }

  void AddUploads(const std::vector<Upload>& uploads) {
    std::map<std::string, std::string> first_of_group;
    for (const Upload& upload : uploads) {
      const std::string id = upload.group.empty()
                                 ? upload.id
                                 : first_of_group.try_emplace(upload.group, upload.id).first->second;
      const std::string& name = upload.title.empty() ? upload.name : upload.title;
      Offer(upload.name, "upload/" + id, name);
      Offer(upload.title, "upload/" + id, name);
      if (lower_ == upload.id || lower_ == "upload/" + upload.id) Add("upload/" + id, name, true);
      for (const std::string& job : upload.jobs) {
        Offer(job, "upload/" + id, fmt::format("{}, with job {}", name, job));
        if (lower_ == Lower("job/" + job))
          Add("upload/" + id, fmt::format("{}, with job {}", name, job), true);
        OfferInside(job, id);
      }
      std::set<std::string> parts = upload.parts;
      if (!upload.host.empty()) parts.insert("host/" + upload.host);
      for (const std::string& part : parts) {
        Offer(After(part, "/"), part, "in the upload " + name, id);
        OfferInside(After(part, "/"), id);
      }
    }
  }

  void AddRuns(const std::vector<TestRun>& runs) {
    for (const TestRun& run : std::views::reverse(runs)) {
      if (typed_ == "run/" + run.id) Add(typed_, "of " + run.test, true);
      Offer(run.test, "test/" + run.test, "");
      Offer(run.ci_job_id, "ci_job/" + run.ci_job_id, "");
      for (const std::string* const name : {&run.id, &run.commit, &run.test_run_id, &run.trace_id}) {
        if (name->starts_with(typed_))
          Add("run/" + run.id, fmt::format("of {}, {}", run.test, ToString(run.state)), *name == typed_);
      }
    }
  }

  Json Document() {
    std::ranges::stable_sort(results_, std::greater(), &Found::exact);
    const auto json = [](const Found& one) {
      return Json{{"part", one.part},
                  {"detail", one.detail},
                  {"exact", one.exact},
                  {"upload", TextOrNull(one.upload)}};
    };
    return {{"schema", "walkdown.search/1"},
            {"found", results_.size()},
            {"results", ArrayOf(std::span(results_).first(std::min(results_.size(), kMostResults)), json)}};
  }

 private:
  struct Found {
    std::string part;
    std::string detail;
    std::string upload;  // Whose part it is.
    bool exact = false;
  };

  bool Matches(std::string_view name) const { return Lower(name).contains(lower_); }

  void Offer(std::string_view name, const std::string& part, std::string detail,
             const std::string& upload = {}) {
    const bool exact = Lower(name) == lower_ || Lower(part) == lower_;
    if (exact || Matches(name)) Add(part, std::move(detail), exact, upload);
  }

  // The typed id, if its part would be in this holder. Only reading the holder can tell whether it is.
  void OfferInside(std::string_view holder, const std::string& upload = {}) {
    if (!holder_.empty() && Lower(holder) == holder_)
      Add(typed_, fmt::format("of {}{}", holder, upload.empty() ? "" : ", in an upload"), true, upload);
  }

  void Add(const std::string& part, std::string detail, bool exact, const std::string& upload = {}) {
    const auto [entry, added] = positions_.try_emplace({part, upload}, results_.size());
    if (added) results_.push_back({part, std::move(detail), upload});
    results_[entry->second].exact |= exact;
  }

  std::string typed_;
  std::string lower_;
  std::string holder_;
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
  std::vector<Found> results_;
};

}  // namespace

Result<HttpReply> SearchRoutes::GetSearch(const HttpCall& call, std::string_view) const {
  const std::string query = call.Query("q");
  const std::string typed(Trim(query));
  if (typed.empty()) return Failure(ErrorKind::kUsage, "give a job, CI run, host, pod, UUID or port", "q");
  const Result<std::vector<JobRun>> recent = StoredRuns(state, "", now() - kSearchedJobs);
  const Result<std::vector<JobRun>> named = StoredRuns(
      state, PartId(typed).Is(PartKind::kRank) ? HolderOf(PartId(typed)) : WithoutPrefix(typed, "job/"));
  if (!recent || !named) return std::unexpected(recent ? named.error() : recent.error());
  TRY_ASSIGN(const std::vector<Upload> posted, uploads.List());

  Finder finder(typed);
  finder.AddJobs(*named);
  finder.AddJobs(*recent);
  // The store learns only now and then that a long job still runs.
  std::vector<JobRun> running;
  for (const JobStatus& job : JobsOf(fleet, now()))
    running.push_back({.id = job.id, .start = job.start, .ci_run = job.ci_run});
  finder.AddJobs(running);
  finder.AddDevices(DevicesOf(fleet));
  finder.AddGpus(GpusOf(fleet, now()));
  finder.AddPort(fleet);
  finder.AddShared();
  finder.AddUploads(posted);
  finder.AddRuns(*run_store.runs());
  return CompactJson(call, finder.Document());
}

}  // namespace walkdown::inline server
