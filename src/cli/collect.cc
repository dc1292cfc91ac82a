#include "collect/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/host_name.h"
#include "cli/outputs.h"
#include "report/json.h"
#include "report/page.h"
#include "sources/archive_writer.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

std::string ProbesTold(const std::string& path, const std::vector<Probe>& probes) {
  Page page(false);
  page.Line(fmt::format("Wrote {}: {} of {} answered", path,
                        std::ranges::count(probes, ProbeStatus::kOk, &Probe::status),
                        Count(probes.size(), "probe")));
  for (const Probe& probe : probes) {
    if (probe.status != ProbeStatus::kOk) page.Line(fmt::format("  `{}` {}", probe.command, probe.detail));
  }
  return page.text();
}

}  // namespace

ExitStatus RunCollect(const CollectArguments& arguments, bool json, const Console& console) {
  const Result<std::string> host = HostName(arguments.host);
  const Result<Duration> interval = ParseLength("--interval", arguments.interval);
  const Result<Duration> deadline = ParseLength("--deadline", arguments.deadline);
  if (!host) return console.Fail(host.error());
  if (!interval || !deadline) return console.Fail(interval ? deadline.error() : interval.error());
  if (std::error_code ignored; !std::filesystem::is_directory(arguments.root, ignored))
    return console.Fail({.source = arguments.root, .message = "--root must be a folder"});

  const Collection collection = Collect({.host = *host,
                                         .root = arguments.root,
                                         .interval = *interval,
                                         .deadline = *deadline,
                                         .now = console.now});
  const std::string path = ArchivePathFor(arguments.out, *host);
  ArchiveWriter archive(path, console.now());
  for (const auto& [name, content] : collection.files)
    archive.Add(fmt::format("{}/{}", *host, name), content);
  const Result<std::string> bytes = archive.Finish();
  if (!bytes) return console.Fail(bytes.error());
  const std::string summary =
      json ? CollectedJson(path, collection.probes) : ProbesTold(path, collection.probes);
  if (path == "-") {
    console.err << summary;
    return console.Answer(*bytes);
  }
  if (const Result<void> written = WriteFile(path, *bytes, Readers::kOwner); !written)
    return console.Fail(written.error());
  return console.Answer(summary);
}

}  // namespace walkdown::inline cli
