// The report of NCCL's RAS service. It lists the ranks of the smaller groups, which may be ahead or behind.
// From NCCL 2.26, each collective has counts of its own.
//
//     #0-0 (27a079b828ff1a75) MISMATCH
//       Communicator ranks have different AllReduce operation counts
//       26 ranks have launched up to operation 6650
//       Rank 7 has launched up to operation 6649 -- GPU 7 managed by process 483079 on node 172.16.64.210
//     #0-0 (cf264af53edbe986) INCOMPLETE
//       Rank 21 -- GPU 5 managed by process 3487984 on node 172.16.64.213
//       The missing rank: 21                                                    (before 2.26)
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class NcclRasParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kCommunicator(R"(^#(\d+)-(\d+)\s+\(([[:xdigit:]]+)\)\s+([A-Z]+))");
    static const Pattern kProcess(R"(^Process (\d+) on node \S+ managing GPU)");
    const std::string_view text = Trim(line.text);
    if (text == "Job summary" || text.starts_with("Communicators...")) return true;
    if (const auto start = text.starts_with('#') ? kCommunicator.Find(text) : std::nullopt) {
      Finish();
      communicator_ = (*start)[3];
      // Communicators are listed largest first, and only the largest numbers its ranks as the job does.
      spans_job_ = (*start)[1] == "0" && (*start)[2] == "0";
      incomplete_ = (*start)[4] == "INCOMPLETE";
      return true;
    }
    if (const auto process = text.starts_with("Process ") ? kProcess.Find(text) : std::nullopt) {
      AddMissing({.pid = ParseInt((*process)[1]), .line = line.number});
      return true;
    }
    if (communicator_.empty()) return false;
    if (text.starts_with("The missing rank")) {
      for (const std::string_view rank : Split(After(text, ":"), ','))
        AddMissing({.rank = spans_job_ ? ParseInt(Trim(rank)) : std::nullopt, .line = line.number});
      return true;
    }
    if (text.starts_with("Communicator ranks have different ")) {
      Finish();
      const std::string_view what = Before(After(text, "different "), " ");
      if (what != "collective") collective_ = Excerpt(what) + " ";
      return true;
    }
    return ReadRanks(text, line.number);
  }

  void Finish() override {
    std::ranges::stable_sort(counts_, std::greater(), &SameCount::operation);
    std::int64_t ahead = 0;
    for (const SameCount& count : counts_) {
      if (count.operation < counts_.front().operation) AddBehind(count, count.ranks <= ahead);
      ahead += count.ranks;
    }
    counts_.clear();
    collective_.clear();
  }

 private:
  struct Listed {
    std::optional<int> rank;  // In the job.
    std::optional<int> pid;
    std::uint32_t line = 0;
  };

  // The ranks that have launched one number of operations.
  struct SameCount {
    std::int64_t operation = 0;
    int ranks = 0;
    std::uint32_t line = 0;
    std::vector<Listed> listed;
  };

  // A list of ranks may also follow a status or an error, and then it has no count.
  bool ReadRanks(std::string_view text, std::uint32_t line) {
    static const Pattern kLaunched(
        R"((?:(\d{1,9}) ranks have|Rank \d+ has) (?:launched up to operation (\d{1,18})|not launched any))");
    static const Pattern kRank(R"(^Rank (\d+) .*(?:managed by process (\d+)|process information not found))");
    const auto launched = kLaunched.Find(text);
    if (launched)
      counts_.push_back({ParseInt64((*launched)[2]).value_or(0), ParseInt((*launched)[1]).value_or(1), line});
    const auto rank = kRank.Find(text);
    if (!rank) return launched.has_value();
    const Listed listed{spans_job_ ? ParseInt((*rank)[1]) : std::nullopt, ParseInt((*rank)[2]), line};
    if (!counts_.empty()) {
      counts_.back().listed.push_back(listed);
    } else if (incomplete_) {
      AddMissing(listed);
    }
    return true;
  }

  void AddMissing(const Listed& one) {
    if (one.rank || one.pid) Add(EventKind::kRankMissing, one, "does not answer NCCL's RAS service");
  }

  // When most ranks have the lower count, it is the others that ran ahead, and no rank is named.
  void AddBehind(const SameCount& count, bool are_few) {
    const std::string text =
        fmt::format("has launched {} {}operations in communicator {}, and others {}", count.operation,
                    collective_, communicator_, counts_.front().operation);
    if (!are_few || count.listed.empty()) {
      Add(EventKind::kRankBehind, {.line = count.line}, text);
      return;
    }
    for (const Listed& one : count.listed) Add(EventKind::kRankBehind, one, text);
  }

  void Add(EventKind kind, const Listed& one, const std::string& text) {
    const RefIndex subject =
        sink().Ref({.kind = one.rank ? RefKind::kRank : RefKind::kJob, .index = one.rank}, one.line);
    sink().Add<EventDetail>({{.kind = kind, .pid = one.pid, .text = text}, subject, sink().now(), one.line});
  }

  std::string communicator_;
  bool spans_job_ = false;
  bool incomplete_ = false;
  std::string collective_;  // With a space after it. Empty before NCCL 2.26.
  std::vector<SameCount> counts_;
};

}  // namespace

const TextFormat kNcclRas{.name = "nccl-ras", .make = MakeParser<NcclRasParser>};

}  // namespace walkdown::inline formats
