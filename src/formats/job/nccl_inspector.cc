// The NCCL Inspector plugin's records, one to a line:
//
//     {"header":{"id":"0xe41e","rank":0,"n_ranks":8,"nnodes":1},"metadata":{"dump_timestamp_us":...,
//      "hostname":"node06","pid":4411},"coll_perf":{"coll":"AllReduce","coll_sn":769,"coll_exec_time_us":48120,...}}
#include <simdjson.h>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class InspectorParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    if (!line.text.starts_with('{') || !line.text.contains(R"("header")")) return false;
    if (!seen_record_ && !line.text.contains("n_ranks")) return false;
    seen_record_ = true;
    simdjson::dom::element record;
    if (json_.parse(line.text.data(), line.text.size()).get(record) != simdjson::SUCCESS) {
      return line.Malformed(line.text, "a complete JSON record");
    }
    bool whole = true;
    const auto text = [&](const char* section, const char* key) {
      std::string_view value;
      whole &= record[section][key].get(value) == simdjson::SUCCESS;
      return value;
    };
    const auto number = [&](const char* section, const char* key) {
      std::int64_t value = 0;
      whole &= record[section][key].get(value) == simdjson::SUCCESS && value >= 0;
      return value;
    };

    const PartRef process{.kind = RefKind::kProcess,
                          .device = std::string(text("metadata", "hostname")),
                          .pid = static_cast<int>(number("metadata", "pid"))};
    if (whole && record["p2p_perf"].is_object()) return true;
    // Each kind of collective has a sequence of its own.
    const std::uint64_t kind = std::hash<std::string_view>()(text("coll_perf", "coll"));
    const CollectiveDetail collective{
        .communicator = std::hash<std::string_view>()(text("header", "id")),
        .operation = (kind << 40U) + static_cast<std::uint64_t>(number("coll_perf", "coll_sn")),
        .member = static_cast<int>(number("header", "rank")),
        .members = static_cast<int>(number("header", "n_ranks")),
        .hosts = static_cast<int>(number("header", "nnodes")),
        .message_bytes = number("coll_perf", "coll_msg_size_bytes"),
        .duration = FromSeconds(static_cast<double>(number("coll_perf", "coll_exec_time_us")) / 1e6)};
    const Time dumped = FromUnixSeconds(static_cast<double>(number("metadata", "dump_timestamp_us")) / 1e6);
    if (!whole) return line.Malformed(line.text, "header, metadata and coll_perf with all their fields");
    if (!IsRank(collective.member, collective.members) || !IsPossibleLength(collective.duration))
      return line.Malformed(line.text, "a rank below n_ranks, and a coll_exec_time_us of under a year");
    ++sink().counts().collectives;
    sink().Add<CollectiveDetail>(
        {collective, sink().Ref(process, line.number), {ClockBase::kHostUtc, dumped}, line.number});
    return true;
  }

 private:
  simdjson::dom::parser json_;
  bool seen_record_ = false;
};

}  // namespace

const TextFormat kNcclInspector{.name = "nccl-inspector", .make = MakeParser<InspectorParser>};

}  // namespace walkdown::inline formats
