#include "formats/job/message.h"

#include <algorithm>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/fabric/ip_address.h"
#include "formats/pattern.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

std::optional<std::int64_t> NumberAfter(std::string_view text, std::string_view marker) {
  const std::string_view rest = After(text, marker);
  return ParseInt64(rest.substr(0, rest.find_first_not_of("0123456789")));
}

std::optional<int> RankIn(std::string_view digits) {
  const std::optional<int> rank = ParseInt(Trim(digits));
  return rank && IsRank(*rank) ? rank : std::nullopt;
}

//     [PG ID 4 PG GUID 19 Rank 1] ... WorkNCCL(SeqNum=9, OpType=ALLREDUCE, NumelIn=1, ...) ran for 600026 ms
//     [PG 0 (default_pg) Rank 12] Timeout at NCCL work: 2070, last enqueued NCCL work: 2070
void ReadWait(const SignatureMatch& match, std::string_view message, CommError& wait) {
  constexpr std::size_t kMostAbsent = 64;
  const auto word_after = [&](std::string_view marker) {
    const std::string_view rest = After(message, marker);
    return Excerpt(rest.substr(0, rest.find_first_of(" (,)]")), 40);
  };
  wait.group = message.contains("PG GUID ") ? word_after("PG GUID ") : word_after("[PG ");
  wait.member = RankIn(Before(After(message, "Rank "), "]"));
  wait.sequence = NumberAfter(message, message.contains("SeqNum=") ? "SeqNum=" : "work: ");
  // An operation that the paste cut short would differ from the others.
  if (After(message, "OpType=").find_first_of(",)") != std::string_view::npos)
    wait.operation = word_after("OpType=");
  if (After(message, "NumelIn=").contains(',')) wait.elements = NumberAfter(message, "NumelIn=");
  for (const std::string_view marker : {"ran for ", "Timed out waiting ", "monitoredBarrier in "}) {
    if (const std::optional<std::int64_t> waited = NumberAfter(message, marker))
      wait.waited = FromSeconds(static_cast<double>(*waited) / 1e3);
  }
  for (const std::string_view number : Split(match.Field("absent"), ',')) {
    if (const std::optional<int> rank = RankIn(number); rank && wait.absent.size() < kMostAbsent)
      wait.absent.push_back(*rank);
  }
}

//     Got completion from peer 10.0.0.3<41> with status=12 ... remoteGids::ffff:10.1.0.3 hca mlx5_1
void ReadCompletion(std::string_view message, JobMessage& out) {
  static const Pattern kStatus(R"(Got completion .*?(?:status=(?:\w+\()?|with error )(\d+))");
  static const Pattern kPeerGid(R"(remoteGids? ?([[:xdigit:]:.]+))");
  static const Pattern kAdapter(R"(hca (\w+))");
  const auto status = kStatus.Find(message);
  if (!status) return;
  CommError error{.status = ParseInt((*status)[1])};
  if (const auto gid = kPeerGid.Find(message)) error.peer = CanonicalAddress((*gid)[1]).value_or("");
  if (const auto adapter = kAdapter.Find(message)) out.adapter = (*adapter)[1];
  out.detail.how = std::move(error);
}

//     *** STEP 4471.0 ON node01 CANCELLED AT 2026-03-02T14:26:00 DUE TO TIME LIMIT ***
//
// Its host is only the one that reports it.
void ReadCancellation(std::string_view message, JobMessage& out) {
  static const Pattern kJob(R"((?:\*\*\* (?:STEP|JOB) |StepId=)(\d+))");
  if (const auto job = kJob.Find(message)) out.job = (*job)[1];
  std::string_view when = After(message, "CANCELLED AT ");
  out.stamp = TakeIsoTime(when).value_or(Stamp{});
}

void ReadExit(const SignatureMatch& match, FailureDetail& detail) {
  if (const std::optional<int> signal = SignalNamed(match.Field("signal"))) {
    SetExitStatus(-*signal, detail);
  } else {
    SetExitStatus(ParseInt(match.Field("status")).value_or(1), detail);
  }
}

}  // namespace

std::string QuoteOf(std::string_view message, std::string_view words) {
  constexpr std::size_t kLongestQuote = 320;
  constexpr std::ptrdiff_t kLongestLead = 160;
  const std::ptrdiff_t lead = words.begin() - message.begin();
  if (lead > kLongestLead && message.size() > kLongestQuote) {
    message.remove_prefix(static_cast<std::size_t>(lead - kLongestLead / 4));
    message.remove_prefix(std::min<std::size_t>(message.find(' ') + 1, kLongestLead / 4));
    return "..." + QuoteOf(message, message);
  }
  message = Trim(message);
  if (message.size() <= kLongestQuote) return Printable(message);
  const std::size_t space = message.rfind(' ', kLongestQuote);
  return Printable(message.substr(
             0, space == std::string_view::npos || space < kLongestQuote * 3 / 4 ? kLongestQuote : space)) +
         "...";
}

JobMessage Interpret(const SignatureMatch& match, std::string_view message) {
  JobMessage out{.detail = match.signature->means,
                 .host = std::string(match.Field("host")),
                 .adapter = std::string(match.Field("adapter"))};
  FailureDetail& detail = out.detail;
  detail.text = QuoteOf(message, match.words);
  detail.rank = RankIn(match.Field("rank"));
  detail.spawned = !match.Field("spawned").empty();
  detail.local_rank = RankIn(match.Field(detail.spawned ? "spawned" : "local"));
  detail.task = RankIn(match.Field("task"));
  detail.pid = ParseInt(match.Field("pid"));
  if (match.signature->form == Signature::Form::kExit) ReadExit(match, detail);
  if (detail.IsTimeout()) ReadWait(match, message, std::get<CommError>(detail.how));
  if (message.contains("Got completion")) ReadCompletion(message, out);
  if (detail.speaker == Speaker::kScheduler) ReadCancellation(message, out);
  return out;
}

std::optional<FailureDetail> ClassifyMessage(std::string_view message) {
  const std::optional<SignatureMatch> match = JobSignatures().Find(message);
  if (!match || match->signature->form == Signature::Form::kRoutine || !match->signature->means.IsError())
    return std::nullopt;
  return Interpret(*match, message).detail;
}

}  // namespace walkdown::inline formats
