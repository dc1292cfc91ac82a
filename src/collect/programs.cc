#include "collect/programs.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "formats/read_source.h"

/// @limits The agent
/// - A file of `/proc` or `/sys`, or an exporter's page, is not read if it is over {kLargestPage bytes}. A
///   command's output beyond {kMostOutputBytes bytes} is dropped.
/// - Only {kMostSockets} sockets, {kMostHistograms} block latency histograms, {kMostCgroups} cgroups and
///   {kMostFlows} filtered flows get series of their own.

namespace walkdown::inline collect {
namespace {

PartRef Local(PartRef ref) {
  ref.device.clear();
  return ref;
}

}  // namespace

Result<std::string> Programs::Run(std::vector<std::string> arguments) {
  const std::string command = "`" + Join(arguments, " ") + "`";
  if (stuck_pid_ && !HasDied(*stuck_pid_))
    return Failure(ErrorKind::kUnavailable, command + " waits for an earlier run, which cannot be killed");
  const auto& commands = setup_.machine->config.commands;
  if (const auto given = commands.find(arguments.front()); given != commands.end())
    arguments.insert(arguments.erase(arguments.begin()), given->second.begin(), given->second.end());
  // It ends before the collector's own deadline, so that the reason is known.
  CommandResult result = setup_.machine->run(arguments, setup_.deadline * 9 / 10);
  stuck_pid_ = result.stuck_pid;
  hung_ = result.probe.status == ProbeStatus::kHung;
  if (result.probe.status == ProbeStatus::kOk) return std::move(result.output);
  ErrorKind kind =
      result.probe.status == ProbeStatus::kAbsent ? ErrorKind::kNotFound : ErrorKind::kUnreadable;
  if (ContainsAny(Lower(result.probe.detail), {"permission denied", "not permitted", "root privileges"}))
    kind = ErrorKind::kDenied;
  return Failure(kind, command + " " + result.probe.detail);
}

Result<Observations> Programs::Read(const std::vector<std::string>& arguments) {
  TRY_ASSIGN(const std::string output, Run(arguments));
  const std::string command = Join(arguments, " ");
  const std::string transcript =
      fmt::format("agent@{}:~$ {}\n{}\n", setup_.machine->config.hostname, command, output);
  ByteStream stream = ByteStream::Of(transcript);
  Observations said = ReadSource(arguments.front(), stream);
  if (said.report.status == SourceStatus::kPartial && said.refs.empty())
    return Failure(ErrorKind::kMalformed,
                   fmt::format("`{}`: {}", command, said.report.problems.front().message));
  return said;
}

Result<Tree> Programs::ReadJson(std::vector<std::string> arguments) {
  const std::string command = "`" + Join(arguments, " ") + "`";
  const Result<std::string> output = Run(std::move(arguments));
  Result<Tree> tree = IfOk(output, [&] { return ParseJson(*output); });
  if (output && !tree) tree.error().source = command;
  return tree;
}

void AddSamples(const Observations& said, std::string_view label, CollectorOutput& out) {
  std::set<std::pair<RefIndex, Signal>> taken;
  for (const RawSeries& series : said.series) {
    if (series.values.empty() || (label.empty() && !taken.emplace(series.subject, series.signal).second))
      continue;
    const LabelSet part(Local(said.ref(series.subject)));
    out.Add(series.signal, label.empty() ? part : part.With(label, series.variant), series.values.back());
  }
}

void AddAttributes(const Observations& said, NodeFacts& facts) {
  for (const auto& [attribute, subject, stamp, line] : said.attributes) {
    if (!attribute.value.empty())
      facts.attributes.push_back(
          {Local(said.ref(subject)), attribute.trait, attribute.value, attribute.name});
  }
}

void AddGpus(const Observations& said, CollectorOutput& out) {
  NodeFacts& facts = out.facts.emplace();
  for (const PartRef& ref : said.refs) {
    if (ref.kind == RefKind::kGpu) facts.Add({.gpus = {{Local(ref)}}});
  }
  AddAttributes(said, facts);
  AddSamples(said, {}, out);
}

Endpoint::Endpoint(const Machine& machine, HttpSettings settings) {
  constexpr std::size_t kLargestPage = std::size_t{16} << 20U;
  const std::string address = WithoutCredentials(settings.url);
  name_ = Before(After(address, "://"), "/");
  if (After(After(address, "://"), "/").empty()) path_ = "/metrics";
  settings.largest_answer = kLargestPage;
  settings.timeout = std::min<Duration>(settings.timeout, 3s);
  send_ = machine.http(std::move(settings));
}

Result<std::string> Endpoint::Get() const {
  Result<HttpResponse> response =
      IfOk(send_, [&] { return (*send_)({.path = path_, .headers = {"Accept: text/plain;version=0.0.4"}}); });
  if (!response) return Failure(ErrorKind::kUnreadable, response.error().message, name_);
  if (response->status == 200) return std::move(response->body);
  return Failure(
      response->status == 401 || response->status == 403 ? ErrorKind::kDenied : ErrorKind::kUnreadable,
      fmt::format("it answered {}", response->status), name_);
}

}  // namespace walkdown::inline collect
