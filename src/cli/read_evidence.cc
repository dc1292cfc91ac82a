#include "cli/read_evidence.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/progress.h"
#include "cli/read_server.h"
#include "cli/read_walkdown.h"
#include "process/command.h"
#include "report/page.h"
#include "sources/archive.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

// "research/llama" for "research/llama-worker-3".
std::string JobOfPod(std::string_view pod) {
  const std::string_view name = FileName(pod);
  return std::string(pod.substr(0, pod.size() - name.size())) + OwnerOfPod(name);
}

Question QuestionOf(const SourceArguments& arguments, const ReadOptions& options, Time now) {
  Question question{.job = arguments.pod.empty() ? WithoutPrefix(arguments.job, "job/")
                                                 : JobOfPod(WithoutPrefix(arguments.pod, "pod/")),
                    .attempt = arguments.attempt,
                    .host = WithoutPrefix(arguments.host, "host/"),
                    .timezone = arguments.timezone,
                    .today = now};
  if (arguments.server.any() && !question.host.empty() && !options.whole_fleet)
    question.focus = "host/" + question.host;
  if (!arguments.gpu.empty()) question.focus = "gpu/" + WithoutPrefix(arguments.gpu, "gpu/");
  if (!arguments.port.empty()) question.focus = arguments.port;
  return question;
}

class Reader {
 public:
  Reader(const SourceArguments& arguments, const ReadOptions& options, const Console& console,
         Progress& progress)
      : arguments_(arguments), options_(options), console_(console), progress_(progress) {
    main_.question = QuestionOf(arguments, options, console.now());
    if (!options.bundle_name.empty()) bundle_.emplace(options.bundle_name, main_.question.today);
  }

  Result<Inputs> Read() {
    Result<void> read = ReadFiles();
    if (read) read = RunCommands();
    if (read && !arguments_.server.url.empty()) read = AskServer();
    if (read && !arguments_.server.walkdown.empty())
      read = ReadWalkdown(arguments_.server, options_.whole_fleet, main_.question,
                          Callbacks(main_.sources, false));
    if (read && !options_.baseline.empty()) {
      baseline_.clear();
      read = ReadPaths(options_.baseline, Callbacks(baseline_, true));
    }
    TRY(read);
    Inputs inputs;
    TRY_ASSIGN(std::string bundle, bundle_ ? bundle_->Finish(main_.question) : std::string());
    inputs.bundle = std::move(bundle);
    if (!baseline_.empty() || !options_.baseline.empty()) {
      TRY_ASSIGN(Evidence baseline, ResolveBaseline());
      inputs.baseline = std::move(baseline);
    }
    TRY_ASSIGN(Evidence evidence, ResolveCase(std::move(main_)));
    inputs.evidence = std::move(evidence);
    return inputs;
  }

 private:
  ReadCallbacks Callbacks(std::vector<Observations>& into, bool of_baseline) {
    ReadCallbacks callbacks{.source = [&into](Observations source) { into.push_back(std::move(source)); }};
    if (bundle_)
      callbacks.keep = [this, of_baseline](const Observations& source, std::string_view bytes) {
        bundle_->Add(source, bytes, of_baseline);
      };
    if (console_.show_progress)
      callbacks.progress = [this](std::string_view path, std::uint64_t bytes) {
        progress_.Show(path, bytes);
      };
    return callbacks;
  }

  Result<void> ReadFiles() {
    // With another source, standard input may be a script's own, and is read only when named.
    const bool piped = arguments_.paths.empty() && !arguments_.server.any() && options_.commands.empty();
    if (piped && console_.input_is_terminal)
      return Failure(ErrorKind::kUsage,
                     "give a file, a folder, an archive, --prometheus or --server, or pipe a file in");
    TRY(ReadPaths(piped ? std::vector<std::string>{"-"} : arguments_.paths, Callbacks(main_.sources, false)));
    TRY_ASSIGN(std::vector<Observations> baseline, OpenBundles(main_));
    baseline_ = std::move(baseline);
    return {};
  }

  Result<void> RunCommands() {
    constexpr Duration kDeadline = 2min;
    for (const std::vector<std::string>& command : options_.commands) {
      const CommandResult result = RunCommand(command, kDeadline);
      if (result.probe.status != ProbeStatus::kOk)
        return Failure(ErrorKind::kUnreadable,
                       fmt::format("`{}` {}", result.probe.command, result.probe.detail));
      ByteStream stream = ByteStream::Of(result.output);
      ReadUnpacking(stream, {.path = command.front()}, Callbacks(main_.sources, false));
    }
    return {};
  }

  Result<void> AskServer() {
    // The files alone need not know the job or the part that is asked about.
    Case files = main_;
    files.question.focus.clear();
    if (!arguments_.server.walkdown.empty()) files.question.attempt.reset();
    Evidence known = ResolveCase(std::move(files)).value_or(Evidence{});
    if (known.job && known.job->hosts.empty() && !known.window && known.events.empty() &&
        std::ranges::none_of(known.failures, [](const auto& one) { return one.time.has_value(); }))
      known.job.reset();
    return ReadServer(arguments_.server, known, options_.whole_fleet, main_.question,
                      Callbacks(main_.sources, false));
  }

  Result<Evidence> ResolveBaseline() {
    Case good{
        .sources = std::move(baseline_),
        .question = {
            .host = main_.question.host, .timezone = main_.question.timezone, .today = main_.question.today}};
    TRY(OpenBundles(good));
    Result<Evidence> evidence = ResolveCase(std::move(good));
    if (evidence && !AnythingRead(*evidence))
      return Failure(ErrorKind::kUsage, "none of its files could be read; `walkdown inspect` says why",
                     "--baseline");
    return evidence;
  }

  const SourceArguments& arguments_;
  const ReadOptions& options_;
  const Console& console_;
  Progress& progress_;
  Case main_;
  std::vector<Observations> baseline_;
  std::optional<BundleWriter> bundle_;
};

}  // namespace

std::optional<Inputs> ReadEvidence(const SourceArguments& arguments, const ReadOptions& options,
                                   const Console& console) {
  Progress progress(console);
  Result<Inputs> inputs = Reader(arguments, options, console, progress).Read();
  progress.Clear();
  if (!inputs) {
    console.Fail(inputs.error());
    return std::nullopt;
  }
  const bool is_text =
      options.any_text && std::ranges::any_of(inputs->evidence.sources, &SourceReport::is_text);
  if (options.may_be_empty || is_text || AnythingRead(inputs->evidence)) return std::move(*inputs);
  Page problems(false);
  for (const SourceReport& source : inputs->evidence.sources) problems.Problems(source);
  console.Fail(
      {.message = inputs->evidence.sources.empty() ? "there are no files to read" : "no file could be read"});
  console.err << problems.text();
  return std::nullopt;
}

bool AnythingRead(const Evidence& evidence) {
  return std::ranges::any_of(evidence.sources, [](const SourceReport& source) {
    return !source.formats.empty() && source.status != SourceStatus::kRefused;
  });
}

}  // namespace walkdown::inline cli
