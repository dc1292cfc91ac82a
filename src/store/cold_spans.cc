// An object holds some thousand spans, field after field. The state store says which objects hold a trace, a
// job or a CI run.
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "store/chunk.h"
#include "store/cold_store.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

constexpr std::string_view kSpanFormat = "walkdown.spans/1";

auto TextsOf(auto& span) {
  return std::array{&span.from.host, &span.from.job, &span.from.ci_run, &span.trace_id, &span.span_id,
                    &span.parent_id, &span.name,     &span.attributes,  &span.message,  &span.origin};
}

// Hashed, since a sender chose the value and its length.
std::string FinderOf(const std::string& value) {
  return fmt::format("{:016x} ", XXH3_64bits(value.data(), value.size()));
}

bool IsSought(const Span& span, const Search& search) {
  const auto fits = [](const std::string& wanted, const std::string& own) {
    return wanted.empty() || wanted == own;
  };
  return fits(search.id, span.trace_id) && fits(search.from.host, span.from.host) &&
         fits(search.from.job, span.from.job) && fits(search.from.ci_run, span.from.ci_run) &&
         span.time.to >= search.window.from && span.time.from <= search.window.to;
}

}  // namespace

Result<bool> ColdStore::TakeSpans(RecordStore& records, Time before) {
  constexpr std::int64_t kSpansOfAnObject = 2000;
  TRY_ASSIGN(const std::vector<Span> spans, records.KeptSpans(before, kSpansOfAnObject));
  if (spans.empty()) return false;
  std::string packed;
  std::set<std::string> values;
  for (const Span& span : spans) {
    for (const std::string* const text : TextsOf(span)) PutBytes(*text, packed);
    for (const Time time : {span.time.from, span.time.to}) PutSigned(time.time_since_epoch().count(), packed);
    PutVarint(span.failed ? 1 : 0, packed);
    values.insert({span.trace_id, span.from.job, span.from.ci_run});
  }
  values.erase("");
  const std::string path = fmt::format("traces/{}/{:016x}", FormatTime("%Y-%m-%d", before),
                                       XXH3_64bits(packed.data(), packed.size()));
  std::vector<Document> entries{EntryOf(path, {path}, before)};
  for (const std::string& value : values)
    entries.push_back({"cold spans", FinderOf(value) + path, "", entries.front().rank, "{}"});
  Result<void> done = objects_->Put(path, fmt::format("{}\n{}", kSpanFormat, Zstd(packed)));
  if (done) done = state_.Put(entries);
  if (done) done = records.DropSpans(spans);
  TRY(done);
  return true;
}

Result<std::vector<Span>> ColdStore::Spans(const Search& search) {
  const std::string& of_work = search.from.ci_run.empty() ? search.from.job : search.from.ci_run;
  const std::string finder = FinderOf(search.id.empty() ? of_work : search.id);
  TRY_ASSIGN(const std::vector<Document> entries, state_.Starting("cold spans", finder));
  std::vector<Span> spans;
  for (const Document& entry : entries) {
    if (std::ssize(spans) >= search.limit) break;
    const std::string path = entry.key.substr(finder.size());
    TRY_ASSIGN(const std::string packed, ReadPacked(path, kSpanFormat));
    for (Unpacker in(packed); in.more() && std::ssize(spans) < search.limit;) {
      Span span;
      for (std::string* const text : TextsOf(span)) *text = in.Bytes();
      for (Time* const time : {&span.time.from, &span.time.to}) *time = Time(Duration(in.Signed()));
      span.failed = in.Varint() != 0;
      if (!in.ok()) return Failure(ErrorKind::kUnreadable, "it is damaged", path);
      if (IsSought(span, search)) spans.push_back(std::move(span));
    }
  }
  return spans;
}

}  // namespace walkdown::inline store
