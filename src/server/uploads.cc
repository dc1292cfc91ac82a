#include "server/uploads.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "base/disk.h"
#include "base/text.h"
#include "formats/fabric/ipfix.h"
#include "resolve/attempts/job_choice.h"
#include "sources/archive.h"
#include "sources/bundle.h"
#include "store/stored_json.h"
#include "wire/compression.h"

/// @limits What the server keeps
/// - Uploads are never dropped, and are refused beyond a quarter of `store.disk_cap`. The search finds
///   {kMostParts} hosts, switches and GPUs of each file.

namespace walkdown::inline server {
namespace {

auto UploadFields(auto& upload) {
  return [&](const auto& field) {
    field("id", upload.id);
    field("name", upload.name);
    field("group", upload.group);
    field("host", upload.host);
    field("timezone", upload.timezone);
    field("received", upload.received);
    field("bytes", upload.bytes);
    field("jobs", upload.jobs);
    field("title", upload.title);
    field("job", upload.job);
    field("parts", upload.parts);
  };
}

Document DocumentOf(const Upload& upload) {
  return {.kind = "upload",
          .key = upload.id,
          .rank = upload.received.time_since_epoch().count(),
          .body = ToDocument(UploadFields(upload))};
}

Result<void> CheckZone(const std::string& name) {
  const Result<TimeZone> zone = TimeZone::Named(name.empty() ? "UTC" : name);
  return zone ? Result<void>() : Failure(ErrorKind::kUsage, zone.error().message, "timezone");
}

std::unexpected<Error> NoSuchUpload(const std::string& id) {
  return Failure(ErrorKind::kNotFound, "there is no upload " + Excerpt(id));
}

// The hosts come first, since every listing reads them all.
std::set<std::string> PartsIn(Case read) {
  constexpr std::size_t kMostParts = 4096;
  const Result<Evidence> evidence = ResolveCase(std::move(read));
  std::set<std::string> ids;
  for (const PartKind kind : {PartKind::kHost, PartKind::kSwitch, PartKind::kGpu}) {
    for (const PartIndex part : evidence ? evidence->graph.OfKind(kind) : std::vector<PartIndex>()) {
      if (!evidence->graph[part].unnamed && ids.size() < kMostParts) ids.insert(evidence->graph[part].Id());
    }
  }
  return ids;
}

Result<std::vector<Observations>> Unpack(std::string_view bytes, const std::string& name, std::uint64_t limit,
                                         BundleWriter* bundle) {
  std::vector<Observations> sources;
  auto allowance = static_cast<std::int64_t>(limit);
  ByteStream stream = ByteStream::Of(bytes);
  ReadCallbacks callbacks{.source = [&](Observations source) { sources.push_back(std::move(source)); },
                          .compress = [](std::string_view kept) { return Zstd(kept); },
                          .allowance = &allowance};
  if (bundle != nullptr)
    callbacks.keep = [&](const Observations& source, std::string_view kept) {
      bundle->Add(source, kept, false);
    };
  ReadUnpacking(stream, {.path = name, .location = name}, callbacks);
  if (allowance < 0)
    return Failure(ErrorKind::kTooLarge, fmt::format("the body unpacks to more than {} bytes", limit));
  return sources;
}

Result<void> CheckAnyIsRead(const std::vector<Observations>& sources) {
  const auto read = [](const Observations& source) {
    return !source.report.formats.empty() && source.report.status != SourceStatus::kRefused;
  };
  if (std::ranges::any_of(sources, read)) return {};
  const SourceReport& first = sources.front().report;
  return std::unexpected(
      Error{.source = Excerpt(first.path),
            .line = first.problems.empty() ? 0 : first.problems.front().line,
            .message = first.problems.empty() ? "it is in no known format" : first.problems.front().message});
}

std::string IdOf(const Upload& upload, std::string_view bytes) {
  const std::string about =
      fmt::format("{}\n{}\n{}\n{}", upload.name, upload.group, upload.host, upload.timezone);
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(bytes.begin(), bytes.size(), XXH3_64bits(about.data(), about.size()));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::set<std::string> JobsIn(const std::vector<Observations>& sources) {
  std::set<std::string> jobs;
  for (const Observations& source : sources) {
    jobs.insert(JobOfLog(source));
    for (const auto& job : source.jobs) jobs.insert(job.detail.id);
    for (const auto& workload : source.workloads)
      jobs.insert({workload.detail.job, OwnerOfPod(workload.detail.pod)});
  }
  jobs.erase("");
  return jobs.empty() ? std::set{std::string(kUnnamedJob)} : jobs;
}

}  // namespace

Result<std::vector<Observations>> ReadPosted(std::string_view bytes, const std::string& name,
                                             std::uint64_t limit) {
  TRY_ASSIGN(std::vector<Observations> sources, Unpack(bytes, name, limit, nullptr));
  TRY(CheckAnyIsRead(sources));
  return sources;
}

Result<std::vector<SourceReport>> Uploads::Add(Upload& upload, std::string_view bytes) {
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  TRY(CheckZone(upload.timezone));
  BundleWriter bundle("upload.tar.gz", upload.received);
  TRY_ASSIGN(std::vector<Observations> sources,
             Unpack(bytes, upload.name, config->limits.unpacked_upload, &bundle));
  // The verdict on a group lists the files that could not be read.
  if (upload.group.empty()) TRY(CheckAnyIsRead(sources));
  TRY_ASSIGN(const std::string kept, bundle.Finish({.today = upload.received}));
  Case read{.sources = std::move(sources)};
  TRY(OpenBundles(read));
  upload.id = IdOf(upload, bytes);
  upload.bytes = bytes.size();
  upload.jobs = JobsIn(read.sources);
  std::vector<SourceReport> reports;
  for (const Observations& source : read.sources) reports.push_back(source.report);
  read.question.today = upload.received;
  upload.parts = PartsIn(std::move(read));
  const std::scoped_lock lock(mutex_);
  // The cap is held by dropping the fleet's history, which uploads must not push out.
  if (BytesUnder(config->data + "/uploads") + kept.size() > config->store.disk_cap / 4)
    return Failure(ErrorKind::kUnavailable,
                   "uploads would take more than a quarter of store.disk_cap: delete some");
  // It never ages.
  TRY(stores_.PutFile("uploads/" + upload.id, kept, Interval{}.to));
  TRY(stores_.state.Put(DocumentOf(upload)));
  return reports;
}

Result<void> Uploads::Amend(const std::string& id, const Amendment& amendment) {
  TRY(CheckZone(amendment.timezone.value_or("")));
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const std::vector<Upload> all, List());
  const auto named = std::ranges::find(all, id, &Upload::id);
  if (named == all.end()) return NoSuchUpload(id);
  std::vector<Document> documents;
  for (Upload one : all) {
    if (one.id != id && (one.group.empty() || one.group != named->group)) continue;
    one.title = amendment.title.value_or(one.title);
    one.host = amendment.host.value_or(one.host);
    one.timezone = amendment.timezone.value_or(one.timezone);
    one.job = amendment.job.value_or(one.job);
    documents.push_back(DocumentOf(one));
  }
  return stores_.state.Put(documents);
}

Result<std::vector<Upload>> Uploads::List() {
  TRY_ASSIGN(const std::vector<Document> documents, stores_.state.List({.kind = "upload"}));
  std::vector<Upload> uploads;
  for (const Document& document : documents) {
    TRY(FromDocument(document.body, UploadFields(uploads.emplace_back())));
  }
  return uploads;
}

Result<Case> Uploads::Read(const Upload& upload) {
  TRY_ASSIGN(std::vector<Upload> group, upload.group.empty() ? std::vector{upload} : List());
  std::erase_if(group, [&](const Upload& other) { return other.group != upload.group; });
  const bool of_one_host = std::ranges::count(group, upload.host, &Upload::host) == std::ssize(group);
  Case read{.question = {.job = upload.job,
                         .host = of_one_host ? upload.host : "",
                         .timezone = upload.timezone,
                         .today = upload.received}};
  for (const Upload& member : group) {
    TRY_ASSIGN(const std::string bytes, stores_.ReadFile("uploads/" + member.id));
    TRY_ASSIGN(std::vector<Observations> sources,
               Unpack(bytes, member.name, std::numeric_limits<std::int64_t>::max(), nullptr));
    // One at a time, since two bundles may have members of one name.
    Case own{.sources = std::move(sources), .question = std::move(read.question)};
    TRY(OpenBundles(own));
    read.question = std::move(own.question);
    for (Observations& source : own.sources) {
      if (!member.host.empty() && !of_one_host)
        source.aliases.push_back({.name = member.host, .from_device = true});
      read.sources.push_back(std::move(source));
    }
  }
  DecodeFlowExports(read.sources);
  return read;
}

Result<void> Uploads::Remove(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const std::optional<Document> known, stores_.state.Get("upload", id));
  if (!known) return NoSuchUpload(id);
  const Result<void> deleted = stores_.DeleteFile("uploads/" + id);
  return deleted ? stores_.state.Put({.kind = "upload", .key = id}) : deleted;
}

}  // namespace walkdown::inline server
