#include "cli/read_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "base/text.h"
#include "resolve/resolver.h"
#include "sources/files.h"

namespace walkdown {
namespace {

// One line that rewrites itself, and that a short read never shows.
class Progress {
 public:
  explicit Progress(const Console& console) : console_(console), next_(console.now() + 500ms) {}

  void Show(std::string_view path, std::uint64_t bytes) {
    const Time now = console_.now();
    if (now < next_) return;
    next_ = now + 100ms;
    shown_ = true;
    console_.err << fmt::format("\r\x1b[KReading {:.0f} MB: {}", static_cast<double>(bytes) / 1e6,
                                Excerpt(path, 50))
                 << std::flush;
  }

  void Clear() const {
    if (shown_) console_.err << "\r\x1b[K" << std::flush;
  }

 private:
  const Console& console_;
  Time next_;
  bool shown_ = false;
};

}  // namespace

Result<Evidence> ReadEvidence(const SourceArguments& arguments, const Console& console) {
  ResolveOptions options{
      .job = arguments.job.starts_with("job/") ? arguments.job.substr(4) : arguments.job,
      .host = arguments.host.starts_with("host/") ? arguments.host.substr(5) : arguments.host,
      .today = console.now()};
  if (!arguments.timezone.empty()) {
    const Result<TimeZone> zone = TimeZone::Named(arguments.timezone);
    if (!zone) return Failure(ErrorKind::kUsage, zone.error().message, "--timezone");
    options.zone = *zone;
  }
  if (arguments.paths.empty() && console.input_is_terminal)
    return Failure(ErrorKind::kUsage, "give a file, a folder or an archive, or pipe one in");

  Resolver resolver;
  Progress progress(console);
  ReadCallbacks callbacks{
      .source = [&](Observations observations) { resolver.Add(std::move(observations)); }};
  if (console.show_progress)
    callbacks.progress = [&](std::string_view path, std::uint64_t bytes) { progress.Show(path, bytes); };
  const Result<void> read =
      ReadPaths(arguments.paths.empty() ? std::vector<std::string>{"-"} : arguments.paths, callbacks);
  Result<Evidence> evidence = read ? resolver.Snapshot(options) : std::unexpected(read.error());
  progress.Clear();
  return evidence;
}

bool AnythingRead(const Evidence& evidence) {
  return std::ranges::any_of(evidence.sources, [](const SourceReport& source) {
    return !source.formats.empty() && source.status != SourceStatus::kRefused;
  });
}

}  // namespace walkdown
