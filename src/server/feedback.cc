#include "server/feedback.h"

#include <fmt/format.h>

#include <array>
#include <boost/math/distributions/binomial.hpp>

#include "base/redact.h"
#include "base/text.h"
#include "diagnose/catalogue.h"
#include "sources/archive_writer.h"
#include "sources/prometheus_scope.h"

namespace walkdown::inline server {
namespace {

constexpr auto kMarks = std::to_array<std::string_view>({"right", "wrong_part", "wrong_cause"});

// What is known of an incident's true cause and part, in the fields of a case's answer.
Json AnswerOfCase(const Incident& incident, const Feedback& feedback) {
  const CauseSpec& spec = CatalogueInUse()[feedback.actual_cause];
  const bool named = CatalogueInUse().Knows(spec.id);
  const bool right = feedback.mark == Feedback::Mark::kRight;
  const PartId& part = right ? incident.part : feedback.actual_part;
  Json verdicts = Json::array({named ? "fault" : "inconclusive"});
  if (feedback.actual_cause == kNothingWasWrong) verdicts.push_back("healthy");
  // Nobody has said that a host must go, only which may.
  std::set<std::string> hosts;
  for (const std::string_view end : Split(part.name(), '~'))
    hosts.emplace(end.substr(0, end.find_first_of(":/")));
  if (right || part.empty() || part.Gpu()) hosts.insert(incident.host);
  std::erase_if(hosts, [&](const std::string& host) {
    return spec.drain == Drain::kNever || host.empty() || host.starts_with("GPU-");
  });
  return {{"kind", fmt::format("{}-reported-as-{}", feedback.actual_cause.name(), feedback.cause.name())},
          {"verdict", verdicts},
          {"cause", named ? Json::array({spec.id.name()}) : Json::array()},
          {"part", part.empty() ? ".*" : RegexQuoted(part.text())},
          {"owner", named ? Json::array({ToString(spec.owner)}) : Json::array()},
          {"drain", Json::array()},
          {"may_drain", hosts},
          {"why", feedback.comment.empty() ? "The site's operator found this to be the cause."
                                           : Redact(feedback.comment)}};
}

}  // namespace

Result<std::optional<Feedback>> FeedbackIn(Value body) {
  constexpr std::size_t kLongestPart = 500;
  const std::string cause(Trim(body["actual_cause"].Text()));
  const std::string part(Trim(body["actual_part"].Text()));
  if (cause.empty() && part.empty()) return std::nullopt;
  if (const Result<void> known = CheckCauseName(cause, {kNothingWasWrong.name(), kUnlistedCause.name()});
      !cause.empty() && !known)
    return Failure(ErrorKind::kUsage, known.error().message, "actual_cause");
  if (!part.empty() && (After(part, "/").empty() || part.size() > kLongestPart))
    return Failure(ErrorKind::kUsage, "expected a part's id, such as host/node06 or nic/node06/mlx5_6",
                   "actual_part");
  return Feedback{CauseId(cause), PartId(part), body["owner"].Text(), body["comment"].Text()};
}

Json FeedbackJson(const Feedback& feedback) {
  return {{"actual_cause", feedback.actual_cause.name()},
          {"actual_part", TextOrNull(feedback.actual_part.text())},
          {"mark", kMarks.at(static_cast<std::size_t>(feedback.mark))},
          {"owner", feedback.owner},
          {"comment", feedback.comment},
          {"time", Rfc3339(feedback.time)}};
}

Json PrecisionJson(const std::vector<Feedback>& all) {
  std::map<std::pair<CauseId, Confidence>, std::array<int, kMarks.size()>> counts;
  for (const Feedback& one : all) {
    if (one.cause != kUnexplained)
      ++counts[{one.cause, one.confidence}].at(static_cast<std::size_t>(one.mark));
  }
  return ArrayOf(counts, [](const auto& entry) {
    const auto& [cause, confidence] = entry.first;
    const auto& [right, wrong_part, wrong_cause] = entry.second;
    const double judged = right + wrong_part + wrong_cause;
    return Json{{"cause", cause.name()},
                {"confidence", ToString(confidence)},
                {"judged", right + wrong_part + wrong_cause},
                {"right", right},
                {"wrong_part", wrong_part},
                {"wrong_cause", wrong_cause},
                {"precision", right / judged},
                {"at_least", boost::math::binomial::find_lower_bound_on_p(judged, right, 0.05)}};
  });
}

Result<std::string> CaseArchive(const Incident& incident, const Feedback& feedback, std::string_view bundle,
                                Time now) {
  const std::string name = fmt::format("incident-{}", incident.id);
  ArchiveWriter archive("case.tar.gz", now);
  archive.Add(name + "/bundle.tar.gz", bundle);
  archive.Add("answers.json", Dump({{name, AnswerOfCase(incident, feedback)}}));
  return archive.Finish();
}

}  // namespace walkdown::inline server
