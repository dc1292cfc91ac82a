#include "runs/run_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/disk.h"
#include "base/text.h"
#include "export/spool/spool_frame.h"
#include "formats/stream/protobuf.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "sources/case.h"
#include "wire/compression.h"

/// @formats A test run
/// - `run.json` (`walkdown.run/1`) has the context, hardware, driver, kernel, `NCCL_*` and thread settings,
///   the figures, and what the run used and waited for.
/// - `evidence` has the GPU, NVLink, RDMA, network, storage and host samples and the kernel's events, in the
///   agent's spool frames.
/// - `output.log` has the first 16 MiB of the output, up to 4 MiB of the error lines that follow, and about
///   the last 1 MiB. `explain` lists the gap under "Not read in full".
/// - `traces` has the run's span, and those that the command exported.
/// - `profile.folded` is its CPU profile, and `profile.raw` an outside profiler's own file.

namespace walkdown::inline runs {
namespace {

constexpr std::string_view kPackHeader = "walkdown.run-files/1\n";
// Of all the frames of one file together.
constexpr std::size_t kMostUnpacked = std::size_t{512} << 20U;

Result<void> ForEachBody(std::string_view frames,
                         const std::function<Result<void>(const std::string&)>& visit) {
  std::uint64_t damaged = 0;
  std::size_t left = kMostUnpacked;
  while (const std::optional<Frame> frame = TakeFrame(frames, damaged)) {
    for (const EncodedBatch& encoded_batch : frame->encoded_batches) {
      TRY_ASSIGN(const std::string body, Decompress("zstd", encoded_batch.body, left));
      left -= body.size();
      TRY(visit(body));
    }
  }
  return {};
}

}  // namespace

void SortRuns(std::vector<TestRun>& runs) {
  std::ranges::sort(runs, {}, [](const TestRun& run) { return std::tie(run.start, run.id); });
}

RunList ListRuns(const std::string& folder) {
  RunList list;
  for (const std::string& name : NamesIn(folder)) {
    const std::string own = fmt::format("{}/{}", folder, name);
    const std::vector<std::string> files = NamesIn(own);
    if (std::ranges::count(files, run_file::kManifest) == 0) continue;
    const Result<std::string> text = ReadWholeFile(own + "/" + run_file::kManifest);
    Result<TestRun> run = IfOk(text, [&] { return ParseManifest(*text); });
    if (run && run->id != name) run = Failure(ErrorKind::kMalformed, "its folder should be named " + run->id);
    if (!run) {
      list.notes.push_back(
          fmt::format("{}/{} was left out: {}", own, run_file::kManifest, ToString(run.error())));
      continue;
    }
    run->files.clear();
    for (const char* const file : run_file::kOthers) {
      if (std::ranges::count(files, file) > 0) run->files.insert(file);
    }
    list.runs.push_back(std::move(*run));
  }
  SortRuns(list.runs);
  return list;
}

// It is not synced: that would make the test wait for its own writes.
Result<void> SaveManifest(const std::string& folder, const TestRun& run) {
  const std::string path = fmt::format("{}/{}/{}", folder, run.id, run_file::kManifest);
  Remove(path + ".new");
  Result<File> file = File::OpenForAppending(path + ".new");
  const Result<void> written = IfOk(file, [&] { return file->Append(ManifestOf(run)); });
  if (written) Rename(path + ".new", path);
  return written;
}

RunFiles FilesIn(const std::string& folder) {
  return [folder](const TestRun& run, const std::string& name) {
    return ReadWholeFile(fmt::format("{}/{}/{}", folder, run.id, name));
  };
}

Result<Evidence> EvidenceOf(const TestRun& run, const RunFiles& files) {
  TRY_ASSIGN(const std::string frames, files(run, run_file::kEvidence));
  std::map<std::string, Observations> by_path;
  TRY(ForEachBody(frames, [&](const std::string& body) -> Result<void> {
    TRY_ASSIGN(StreamBatch batch, DecodeBatch(body));
    for (Observations& piece : batch.sources) {
      std::erase_if(piece.series,
                    [](const RawSeries& series) { return series.signal == Signal::kBlockRequests; });
      const auto [entry, added] = by_path.try_emplace(piece.report.path, piece);
      if (!added) Splice(std::move(piece), entry->second);
    }
    return {};
  }));
  Case recorded{.question = {.host = run.host, .today = run.start}};
  for (auto& [path, source] : by_path) recorded.sources.push_back(std::move(source));
  return ResolveCase(std::move(recorded));
}

Result<std::vector<Span>> SpansIn(std::string_view frames) {
  std::vector<Span> spans;
  TRY(ForEachBody(frames, [&](const std::string& request) -> Result<void> {
    TRY_ASSIGN(std::vector<Span> more, DecodeOtlpTraces(request));
    std::ranges::move(more, std::back_inserter(spans));
    return {};
  }));
  return spans;
}

std::string SpanFrame(std::string_view otlp_request) {
  return EncodeFrame(std::array{EncodedBatch{BatchKind::kRelayedTraces, Zstd(otlp_request)}}, {});
}

std::string PackRun(const TestRun& run, const RunFiles& files) {
  std::string message;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    protozero::pbf_writer out(message);
    protozero::pbf_writer file(out, 1);
    file.add_string(1, name);
    file.add_bytes(2, bytes);
  };
  add(run_file::kManifest, ManifestOf(run));
  for (const char* const name : run_file::kOthers) {
    if (const Result<std::string> bytes = files(run, name)) add(name, *bytes);
  }
  return std::string(kPackHeader) + Zstd(message);
}

Result<PackedFiles> UnpackRun(std::string_view body, std::size_t limit) {
  if (!body.starts_with(kPackHeader))
    return Failure(ErrorKind::kMalformed,
                   fmt::format("expected a body that starts with {}", Trim(kPackHeader)));
  TRY_ASSIGN(const std::string message, Decompress("zstd", body.substr(kPackHeader.size()), limit));
  PackedFiles files;
  TRY(ReadProtobuf(message, [&](protozero::pbf_reader in) {
    while (in.next(1)) {
      protozero::pbf_reader file = TakeMessage(in);
      const std::string name(file.next(1) ? TakeBytes(file) : "");
      // A later release may send more.
      if (name == run_file::kManifest || std::ranges::count(run_file::kOthers, name) > 0)
        files[name] = file.next(2) ? TakeBytes(file) : "";
    }
  }));
  return files;
}

}  // namespace walkdown::inline runs
