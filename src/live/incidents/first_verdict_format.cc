// Version 1 of a stored verdict was its public JSON, which has whole seconds and lacks some fields.
#include "live/incidents/first_verdict_format.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "sources/moment.h"

namespace walkdown::inline live {
namespace {

using StoredJson = nlohmann::json;

template <typename Enum>
Enum Named(const StoredJson& name, Enum last) {
  for (int i = 0; i < static_cast<int>(last); ++i) {
    if (ToString(static_cast<Enum>(i)) == name.get<std::string>()) return static_cast<Enum>(i);
  }
  return last;
}

// One that is not known claims the least.
Confidence ConfidenceNamed(const StoredJson& name) {
  const Confidence found = Named(name, Confidence::kConfirmed);
  return ToString(found) == name.get<std::string>() ? found : Confidence::kPossible;
}

template <typename Read>
auto Each(const StoredJson& array, Read read) {
  std::vector<std::invoke_result_t<Read, const StoredJson&>> items;
  for (const StoredJson& item : array) items.push_back(read(item));
  return items;
}

std::optional<std::string> TextOrNone(const StoredJson& text) {
  return text.is_null() ? std::nullopt : std::optional(text.get<std::string>());
}

std::optional<double> NumberOrNone(const StoredJson& item, const char* key) {
  const StoredJson number = item.value(key, StoredJson());
  return number.is_null() ? std::nullopt : std::optional(number.get<double>());
}

std::string TextOrEmpty(const StoredJson& item, const char* key) {
  return TextOrNone(item.value(key, StoredJson())).value_or("");
}

std::optional<Time> TimeOrNone(const StoredJson& text) {
  const Result<Time> time = ParseMoment("time", TextOrNone(text).value_or(""), {}, {});
  return time && !text.is_null() ? std::optional(*time) : std::nullopt;
}

std::string HostName(const StoredJson& id) { return WithoutPrefix(id.get<std::string>(), "host/"); }
CauseId CauseIn(const StoredJson& item) { return CauseId(item.at("cause").get<std::string>()); }

Citation CitationFrom(const StoredJson& item) {
  return {Named(item.at("layer"), Layer::kOptic), item.at("text"), item.at("source")};
}

Finding FindingFrom(const StoredJson& item) {
  return {.role = Named(item.at("role"), Role::kWarning),
          .why = item.value("why", ""),
          .cause = CauseIn(item),
          .part = item.at("part"),
          .headline = item.at("headline"),
          .quote = TextOrEmpty(item, "quote"),
          .suspect_end = TextOrNone(item.at("suspect_end")),
          .confidence = ConfidenceNamed(item.at("confidence")),
          .onset = TimeOrNone(item.at("onset")),
          .ended = TimeOrNone(item.at("ended")),
          .chain = Each(item.at("chain"),
                        [](const StoredJson& hop) {
                          return Hop{hop.at("part"), Named(hop.at("basis"), Basis::kInferred)};
                        }),
          .evidence = Each(item.at("evidence"), CitationFrom),
          .victims = Each(item.at("victims"), HostName),
          .grounds = Each(item.value("grounds", StoredJson::array()),
                          [](const StoredJson& one) {
                            return Ground{Named(one.at("aspect"), Aspect::kRivals), one.at("holds"),
                                          one.at("text")};
                          }),
          .accounts_for = NumberOrNone(item, "accounts_for"),
          .owner = Named(item.at("owner"), Owner::kUnknown),
          .rerun = Named(item.value("rerun", StoredJson("")), Rerun::kMayHelp),
          .confirm = item.at("confirm"),
          .action = item.at("action")};
}

SourceReport SourceFrom(const StoredJson& item) {
  const auto problem = [](const StoredJson& one) {
    return Problem{one.at("line").is_null() ? 0 : one.at("line").get<std::uint32_t>(), one.at("message")};
  };
  return {item.at("path"), item.at("formats"), Named(item.at("status"), SourceStatus::kRefused),
          Each(item.at("problems"), problem)};
}

}  // namespace

Verdict VerdictOfFirstFormat(const nlohmann::json& json) {
  const auto notes = [&](const char* list, const char* key) {
    return Each(json.at(list),
                [&](const StoredJson& note) { return CauseNote{CauseIn(note), note.at(key)}; });
  };
  const auto attempt = [](const StoredJson& one) {
    return AttemptNote{one.at("attempt"), CauseId(TextOrEmpty(one, "cause")), TextOrEmpty(one, "quote"),
                       TextOrEmpty(one, "source")};
  };
  const StoredJson pace = json.value("pace", StoredJson());
  const StoredJson next = json.value("next_step", StoredJson());
  const std::optional<Time> from = TimeOrNone(json.at("window").at("from"));
  const std::optional<Time> to = TimeOrNone(json.at("window").at("to"));
  return {.outcome = Named(json.at("verdict"), Outcome::kInconclusive),
          .job = TextOrNone(json.at("job")),
          .window = from && to ? std::optional(Interval{*from, *to}) : std::nullopt,
          .summary = json.at("summary"),
          .findings = Each(json.at("findings"), FindingFrom),
          .symptoms = Each(json.at("symptoms"), CitationFrom),
          .pace = pace.is_null() ? std::nullopt
                                 : std::optional(PaceAccount{pace.at("slowdown"), pace.at("unexplained"),
                                                             NumberOrNone(pace, "smallest_detectable")}),
          .next_step =
              next.is_null() ? std::nullopt : std::optional(NextStep{next.at("missing"), next.at("command")}),
          .attempt = json.value("attempt", 1),
          .other_attempts = Each(json.value("other_attempts", StoredJson::array()), attempt),
          .drain = json.at("drain"),
          .blind = Each(json.at("blind"), HostName),
          .ruled_out = notes("ruled_out", "why"),
          .not_checked = notes("not_checked", "needs"),
          .notes = json.at("notes"),
          .unread = Each(json.at("unread"), SourceFrom)};
}

}  // namespace walkdown::inline live
