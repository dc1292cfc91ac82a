#include "runs/record/recorder.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <future>

#include "base/text.h"
#include "formats/tree.h"
#include "profile/cpu_profiler.h"
#include "profile/outside_profiler.h"
#include "runs/compare/compare.h"
#include "runs/compare/figures.h"
#include "runs/keeping.h"
#include "runs/record/core_speed.h"
#include "runs/record/cpu_account.h"
#include "runs/record/evidence_writer.h"
#include "runs/record/output_copy.h"
#include "runs/record/span_inbox.h"
#include "runs/run_folder.h"

namespace walkdown::inline runs {
namespace {

constexpr Duration kOutsideProfile = 30s;
constexpr Duration kOutsidePatience = 5s;

class RunRecorder {
 public:
  RunRecorder(Recording recording, RecorderLine line)
      : recording_(std::move(recording)),
        line_(std::move(line)),
        run_(recording_.context.run),
        inbox_(PathOf(run_file::kTraces)) {}

  void Run() {
    std::string variables = Prepare();
    CpuAccount cpu(line_.command_pid);
    run_.start = recording_.now();
    WriteAll(*line_.ready, variables);
    line_.ready = Descriptor();

    const Duration began = SteadyTime();
    EvidenceWriter evidence(recording_.sampling, recording_.now, PathOf(run_file::kEvidence), run_,
                            OwnVariables()["CUDA_VISIBLE_DEVICES"]);
    // Here, where it holds nothing up.
    earlier_ = ListRuns(recording_.folder).runs;
    const auto look = [&](bool last) {
      cpu.Sample();
      if (!last) cpu.WriteTo(run_, std::nullopt);
      if (profiler_) profiler_->Drain();
      Note(evidence.Sample(cpu.pids(), last, run_));
    };
    for (Duration next = began; Await(began, next); next += recording_.sampling.interval) {
      run_.seconds = Seconds(SteadyTime() - began);
      look(false);
      StartOutsideProfiler();
      Note(SaveManifest(recording_.folder, run_));
      next = std::max(next, SteadyTime() - recording_.sampling.interval / 2);
    }
    run_.seconds = ending_ ? ending_->seconds : Seconds(SteadyTime() - began);
    cpu.WriteTo(run_, ending_);
    look(true);
    speed_.ProbeCache(run_);
    Close();
    // The last byte says that it did not crash. Threads that are stuck in a driver cannot be waited for.
    WriteAll(*line_.remarks, std::string_view("\0", 1));
    line_.remarks = Descriptor();
    std::_Exit(0);
  }

 private:
  std::string PathOf(const char* file) const {
    return fmt::format("{}/{}/{}", recording_.folder, run_.id, file);
  }

  // Each trouble is told once.
  void Note(const Result<void>& result) {
    if (!result && said_.insert(ToString(result.error())).second)
      WriteAll(*line_.remarks, ToString(result.error()) + "\n");
  }

  // Returns the command's variables.
  std::string Prepare() {
    if (recording_.profile && recording_.profiler.empty()) {
      Result<std::unique_ptr<CpuProfiler>> profiler = CpuProfiler::OfCommand(line_.command_pid);
      if (profiler) profiler_ = std::move(*profiler);
      if (!profiler)
        run_.notes.push_back(
            fmt::format("It has no profile ({}). kernel.perf_event_paranoid must be 2 or less.",
                        ToString(profiler.error())));
    }
    Variables given{{"TRACEPARENT", fmt::format("00-{}-{}-01", run_.trace_id, run_.span_id)},
                    {"WALKDOWN_RUN_ID", run_.id}};
    // A command that exports its spans somewhere already goes on doing so.
    const Variables own = OwnVariables();
    if (!own.contains("OTEL_EXPORTER_OTLP_ENDPOINT") && !own.contains("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")) {
      if (const Result<std::string> url = inbox_.Listen())
        given.insert({{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", *url},
                      {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"}});
    }
    std::string variables;
    for (const auto& [name, value] : given) variables.append(name).append("=").append(value).push_back('\0');
    return variables;
  }

  // False once the command has ended, or its supervisor has.
  bool Await(Duration began, Duration until) {
    for (pollfd waiting{*line_.ending, POLLIN};;) {
      // A short run needs as many probes as a long one.
      const Duration now = SteadyTime();
      const Duration pause =
          std::clamp<Duration>(until - now, 0s, std::max<Duration>((now - began) / 10, 20ms));
      if (::poll(&waiting, 1, static_cast<int>(pause / 1ms)) > 0) break;
      speed_.Probe(pause, run_);
      if (now + pause >= until) return true;
    }
    if (CommandEnd ending; ::read(*line_.ending, &ending, sizeof ending) == sizeof ending) ending_ = ending;
    return false;
  }

  // Such a program slows the test, so it starts only once the run has outlasted its history, or to have a
  // good run's.
  void StartOutsideProfiler() {
    if (recording_.profiler.empty() || outside_.valid() ||
        run_.seconds < Seconds(recording_.sampling.interval) / 2)
      return;
    TestRun so_far = run_;
    so_far.state = RunState::kPassed;
    so_far.anomalous = Compare(so_far, earlier_, nullptr).Slower();
    if (KeepsProfile(so_far, earlier_))
      outside_ = std::async(std::launch::async, RunOutsideProfiler, recording_.profiler, line_.command_pid,
                            kOutsideProfile);
  }

  void ReadFigureFiles() {
    for (const std::string& path : recording_.figure_files) {
      // File times are a little coarser than the clock.
      struct stat status{};
      const bool stale =
          ::stat(path.c_str(), &status) == 0 &&
          FromUnixSeconds(static_cast<double>(status.st_mtim.tv_sec) +
                          static_cast<double>(status.st_mtim.tv_nsec) / 1e9) < run_.start - 20ms;
      const Result<std::string> text =
          stale ? Failure(ErrorKind::kNotFound, "it is older than this run", path) : ReadWholeFile(path);
      const Result<void> read = IfOk(text, [&] { return ReadFigures(path, *text, run_); });
      if (!read) run_.notes.push_back("Its figures were not read: " + ToString(read.error()));
      Note(read);
    }
  }

  void Settle() {
    if (!ending_) return;
    ReadFigureFiles();
    const int status = ending_->wait_status;
    run_.ending = WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                                      : fmt::format("exit status {}", WEXITSTATUS(status));
    if (status == 0 && !run_.failed_cases.empty())
      run_.ending = Count(run_.failed_cases.size(), "failed case");
    run_.state = status == 0 && run_.failed_cases.empty() ? RunState::kPassed : RunState::kFailed;
  }

  void SaveProfile() {
    std::string bytes = profiler_ ? Folded(profiler_->stacks()) : "";
    if (outside_.valid()) {
      const Result<std::string> written =
          outside_.wait_for(kOutsidePatience) == std::future_status::ready
              ? outside_.get()
              : Failure(ErrorKind::kUnavailable, "it did not end with the command",
                        recording_.profiler.front());
      if (!written) Note(StatusOf(written));
      bytes = written.value_or("");
    }
    if (bytes.empty()) return;
    Result<File> file =
        File::OpenForAppending(PathOf(ParseFolded(bytes) ? run_file::kProfile : run_file::kOtherProfile));
    Note(IfOk(file, [&] { return file->Append(bytes); }));
  }

  Result<void> Deliver() {
    const Result<HttpSend> send = recording_.server();
    const Result<HttpResponse> answer = IfOk(send, [&] {
      return (*send)({.path = "/api/v1/runs",
                      .post = true,
                      .body = PackRun(run_, FilesIn(recording_.folder)),
                      .headers = {"Content-Type: application/octet-stream", "Expect:"}});
    });
    if (answer && answer->status < 300) return {};
    const Result<Tree> body = ParseJson(answer ? answer->body : "");
    const std::string why =
        answer ? fmt::format("it answered {} {}", answer->status, body ? body->Root()["error"].Text() : "")
               : answer.error().message;
    return Failure(ErrorKind::kUnavailable,
                   fmt::format("the server did not take the run, which stays in {}/{}: {}", recording_.folder,
                               run_.id, why));
  }

  void Close() {
    Settle();
    Note(inbox_.Close(recording_.context, run_));
    const Comparison comparison = Compare(run_, earlier_, nullptr);
    run_.anomalous = comparison.Slower();
    Note(SaveManifest(recording_.folder, run_));
    SaveProfile();
    // The server has a history of its own, and decides for itself what to keep.
    if (recording_.server) {
      const Result<void> delivered = Deliver();
      Note(delivered);
      if (delivered && recording_.temporary) Remove(recording_.folder);
      if (recording_.temporary) return;
    }
    if (!KeepsProfile(run_, earlier_)) {
      for (const char* const file : {run_file::kProfile, run_file::kOtherProfile}) Remove(PathOf(file));
    }
    // A run that could not be judged may yet be, once its folder is joined with others.
    if (comparison.verdict == RunVerdict::kSame && !IsSampled(run_.trace_id, recording_.keep_traces))
      Remove(PathOf(run_file::kTraces));
  }

  Recording recording_;
  RecorderLine line_;
  TestRun run_;
  SpanInbox inbox_;
  CoreSpeed speed_{line_.command_pid};
  std::vector<TestRun> earlier_;
  std::unique_ptr<CpuProfiler> profiler_;
  std::future<Result<std::string>> outside_;
  std::optional<CommandEnd> ending_;
  std::set<std::string> said_;
};

}  // namespace

void RecordRun(Recording recording, RecorderLine line) {
  RunRecorder(std::move(recording), std::move(line)).Run();
}

}  // namespace walkdown::inline runs
