#include "check/results.h"

#include <fmt/format.h>

#include "base/redact.h"
#include "base/text.h"
#include "formats/read_source.h"
#include "formats/stream/stream.h"

namespace walkdown::inline check {

std::string HostOfResult(std::string_view path) {
  const std::string_view name = FileName(path);
  if (!name.starts_with("check-") || name.size() == path.size()) return {};
  return std::string(FileName(path.substr(0, path.size() - name.size() - 1)));
}

std::vector<Observations> ReadResults(const ResultFiles& files) {
  std::vector<Observations> sources;
  for (const auto& [path, bytes] : files) {
    ByteStream stream = ByteStream::Of(bytes);
    sources.push_back(ReadSource(path, stream));
    sources.back().location = path;
  }
  return sources;
}

void Results::Note(NodeTest test, TestStatus status, std::string why) {
  sink_.Add<TestDetail>({{test, status, std::move(why)}, host()});
}

void Results::NoteFailure(NodeTest test, const CommandResult& ran) {
  const Probe& probe = ran.probe;
  Note(test, probe.status == ProbeStatus::kAbsent ? TestStatus::kUnavailable : TestStatus::kUnfinished,
       Redact(fmt::format("`{}` {}", probe.command, probe.detail.empty() ? "gave no result" : probe.detail)));
}

// It has no date, since a reading of a state has no onset.
std::string Results::Transcript(std::string_view command, std::string_view output) const {
  return fmt::format("check@{}:~$ {}\n{}\n", host_, command, output);
}

Observations Results::Parse(std::string_view command, std::string_view output) const {
  const std::string transcript = Transcript(command, output);
  ByteStream stream = ByteStream::Of(transcript);
  return ReadSource("check", stream);
}

void Results::Keep(const std::string& name, std::string_view command, std::string_view output) {
  files_[fmt::format("{}/check-{}.txt", host_, name)] += Redact(Transcript(command, output));
}

ResultFiles Results::Finish() {
  for (PartRef& ref : own_.refs) {
    if (ref.device.empty() && ref.kind != RefKind::kMount) ref.device = host_;
  }
  own_.report = {.path = name_, .status = SourceStatus::kRead};
  files_[fmt::format("{}/check-{}.bin", host_, name_)] = EncodeBatch({.sources = {own_}});
  return std::move(files_);
}

}  // namespace walkdown::inline check
