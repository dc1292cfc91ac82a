// One rank's PyTorch flight-recorder dump, as a pickle or as JSON. The rank is only in the file's name.
//
//     {"pg_config": {"74": {"ranks": "[12, 13, 14, 15]"}},
//      "pg_status": {"11": {"last_enqueued_collective": 20536, "last_completed_collective": 20529}},
//      "entries": [{"pg_id": 11, "process_group": ["74", "EXPERT"], "collective_seq_id": 20536, ...}]}
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/text.h"
#include "formats/job/pickle.h"
#include "formats/pattern.h"
#include "formats/registry.h"

/// @formats Other inputs
/// - A flight-recorder dump takes its rank from the end of its file name, as in `trace_12`. A pickle is read
///   as plain data, and is refused if it would import or call anything.

namespace walkdown::inline formats {
namespace {

std::vector<int> ParseRanks(Value ranks) {
  std::vector<int> numbers;
  for (const Value item : ranks.Items()) {
    const std::string text = item.Text();
    // Every rank lists every member of its groups, which in a large job is tens of millions of numbers.
    const std::string_view list = Before(text.contains('[') ? After(text, "[") : text, "]");
    const char* const end = std::to_address(list.end());
    const auto past_spaces = [end](const char* at) {
      while (at != end && IsSpace(*at)) ++at;
      return at;
    };
    for (const char* at = std::to_address(list.begin()); at != end;) {
      int rank = 0;
      const auto [stop, failure] = std::from_chars(past_spaces(at), end, rank);
      at = past_spaces(stop);
      if (failure == std::errc{} && (at == end || *at == ',')) numbers.push_back(rank);
      while (at != end && *at != ',') ++at;
      if (at != end) ++at;
    }
  }
  return numbers;
}

// "nccl:send 1->2" and "nccl:recv 3<-2" end with the peer's position in the group.
void NotePendingPeer(const std::string& name, GroupState& group) {
  const std::optional<int> peer = ParseInt(name.contains("->") ? After(name, "->") : After(name, "<-"));
  if (!peer || *peer < 0 || static_cast<std::size_t>(*peer) >= group.ranks.size()) return;
  const int rank = group.ranks[static_cast<std::size_t>(*peer)];
  if (std::ranges::find(group.pending_peers, rank) == group.pending_peers.end())
    group.pending_peers.push_back(rank);
}

void ReadEntry(Value entry, RecorderDetail& recorder) {
  const std::string group_name = entry["process_group"].First().Text();
  // Gloo leaves the name of its one configured group empty.
  if (auto unnamed = recorder.groups.extract("")) {
    unnamed.key() = group_name;
    recorder.groups.insert(std::move(unnamed));
  }
  GroupState& group = recorder.groups[group_name];
  if (const std::optional<std::int64_t> id = entry["pg_id"].Integer()) group.local_id = static_cast<int>(*id);
  const bool pending = entry["retired"].Integer().value_or(0) == 0 && entry["state"].Text() != "completed";
  const std::string name = entry["profiling_name"].Text();
  if (entry["is_p2p"].Integer().value_or(0) != 0) {
    if (pending) NotePendingPeer(name, group);
    return;
  }
  const std::optional<std::int64_t> sequence =
      (entry["collective_seq_id"] ? entry["collective_seq_id"] : entry["seq_id"]).Integer();
  group.enqueued = std::max(group.enqueued, sequence);
  if (pending && sequence > group.pending) {
    group.pending = sequence;
    group.pending_name = name;
  }
}

// PyTorch appends the rank to a prefix with nothing between, so trace_44713 may be rank 3 under the prefix
// trace_4471. A rank is in each group that its dump lists. Gives each ending of the digits that could be it.
std::vector<int> RanksInDumpName(std::string_view digits, const RecorderDetail& recorder) {
  constexpr std::size_t kLongestRank = 7;
  const auto is_member = [&](int rank) {
    return std::ranges::all_of(recorder.groups, [rank](const auto& group) {
      return group.second.ranks.empty() || std::ranges::count(group.second.ranks, rank) > 0;
    });
  };
  const std::optional<int> whole = ParseInt(digits);
  if (whole && is_member(*whole)) return {*whole};
  std::vector<int> ranks;
  for (std::size_t length = 1; length < digits.size() && length <= kLongestRank; ++length) {
    const std::string_view ending = digits.substr(digits.size() - length);
    const int rank = ParseInt(ending).value_or(0);
    if ((length == 1 || ending.front() != '0') && is_member(rank)) ranks.push_back(rank);
  }
  // Then its groups do not number their ranks as the job does.
  if (ranks.empty() && whole) ranks.push_back(*whole);
  return ranks;
}

void ReadDump(Value root, Sink& sink, std::uint32_t line) {
  static const Pattern kRankInName(R"((\d+)(?:\.[a-z]\w*)*$)");
  if (!root["entries"] && !root["pg_config"]) {
    sink.Report(line, "not a flight-recorder dump: it has no entries and no pg_config");
    return;
  }
  RecorderDetail recorder;
  for (const auto& [name, config] : root["pg_config"].Members())
    recorder.groups[name].ranks = ParseRanks(config["ranks"]);
  const auto named = kRankInName.Find(FileName(sink.path()));
  const std::vector<int> ranks = named ? RanksInDumpName((*named)[1], recorder) : std::vector<int>();
  if (ranks.size() != 1) {
    sink.Report(line,
                ranks.empty()
                    ? "a flight-recorder dump needs its rank at the end of its file name, as in trace_12"
                    : fmt::format("its file name may end in rank {}: put an underscore before the rank",
                                  fmt::join(ranks, " or ")));
    return;
  }
  const int rank = recorder.rank = ranks.front();
  for (const auto& [id, status] : root["pg_status"].Members()) {
    const auto counter = [&progress = status](std::string_view key) {
      return std::clamp<std::int64_t>(progress[key].Integer().value_or(-1), -1, std::int64_t{1} << 60U);
    };
    recorder.progress[ParseInt(id).value_or(-1)] = {.enqueued = counter("last_enqueued_collective"),
                                                    .completed = counter("last_completed_collective")};
  }
  Stamp newest;
  for (const Value entry : root["entries"].Items()) {
    ReadEntry(entry, recorder);
    ++sink.counts().collectives;
    if (const std::int64_t created = entry["time_created_ns"].Integer().value_or(0); created > 0) {
      newest = {.base = ClockBase::kHostUtc,
                .reading = std::max(newest.reading, Time(Duration(created / 1000)))};
    }
  }
  sink.Add<RecorderDetail>(
      {std::move(recorder), sink.Ref({.kind = RefKind::kRank, .index = rank}, line), newest, line});
}

bool ClaimsPickle(std::string_view head) {
  return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

void ReadPickle(ByteStream& stream, Sink& sink) {
  const Result<Tree> tree = ParsePickle(stream);
  if (tree) {
    ReadDump(tree->Root(), sink, 0);
    return;
  }
  sink.Report(tree.error());
  if (tree.error().kind == ErrorKind::kUnreadable) sink.Refuse();
}

class RecorderJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override { ReadDump(root, sink(), LineWith("pg_status")); }
};

bool ClaimsRecorderJson(std::string_view head) {
  return Trim(head).starts_with('{') && Mentions(head, {R"("pg_config")", R"("collective_seq_id")"}) &&
         !head.contains(R"("traceEvents")");
}

}  // namespace

const BinaryFormat kFlightRecorderPickle{"flight-recorder", ClaimsPickle, ReadPickle};
const TextFormat kFlightRecorderJson{"flight-recorder", ClaimsRecorderJson, MakeParser<RecorderJsonParser>};

}  // namespace walkdown::inline formats
