#include "formats/parser.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown {
namespace {

// Enough to show what is wrong with a file; a corrupt one would otherwise list every line.
constexpr std::size_t kProblemsListed = 20;

}  // namespace

std::unexpected<Error> Line::Malformed(std::string_view found, std::string_view expected) const {
  const std::less<> before;
  const bool inside = !before(found.data(), text.data()) && !before(text.data() + text.size(), found.data());
  return std::unexpected(
      Error{.line = number,
            .column = inside ? static_cast<std::uint32_t>(found.data() - text.data()) + 1 : 0,
            .message = found.empty() ? fmt::format("expected {}, found nothing", expected)
                                     : fmt::format(R"(expected {}, found "{}")", expected, Excerpt(found))});
}

void Sink::BeginCommand(std::string_view device, std::string_view command) {
  if (!device.empty()) device_ = device;
  command_ = command;
}

RefIndex Sink::Ref(PartRef ref, std::uint32_t line) {
  if (ref.device.empty()) ref.device = device_;
  const auto [entry, added] = refs_.try_emplace(ref, static_cast<RefIndex>(out_.refs.size()));
  if (added) {
    out_.refs.push_back(std::move(ref));
    out_.ref_lines.push_back(line);
  }
  return entry->second;
}

void Sink::Sample(RefIndex subject, Signal signal, double value, std::uint32_t line,
                  const std::string& variant, Stamp stamp, CounterWidth width) {
  const auto [entry, added] = series_.try_emplace({subject, signal, variant, stamp.base}, out_.series.size());
  if (added) {
    out_.series.push_back(
        {.subject = subject, .signal = signal, .variant = variant, .width = width, .base = stamp.base});
  }
  out_.series[entry->second].Append(stamp.reading, value, line);
}

void Sink::Recognised(std::string_view format) {
  std::vector<std::string>& formats = out_.report.formats;
  if (std::ranges::find(formats, format) == formats.end()) formats.emplace_back(format);
}

void Sink::Report(const Error& error) {
  Report(error.line,
         error.column > 1 ? fmt::format("{} (column {})", error.message, error.column) : error.message);
}

void Sink::Report(std::uint32_t line, std::string message) {
  if (++problems_ <= kProblemsListed)
    out_.report.problems.push_back({.line = line, .message = std::move(message)});
}

void Sink::Finish() {
  SourceReport& report = out_.report;
  if (problems_ > kProblemsListed) {
    report.problems.push_back({.message = fmt::format("and {} more problems", problems_ - kProblemsListed)});
  }
  if (report.status == SourceStatus::kRefused) return;
  if (report.formats.empty()) {
    report.status = SourceStatus::kUnrecognised;
  } else {
    report.status = problems_ == 0 ? SourceStatus::kRead : SourceStatus::kPartial;
  }
}

}  // namespace walkdown
