#include "live/incidents/stored_verdict.h"

#include <rapidcheck.h>

#include "report/json.h"
#include "support/files.h"

namespace walkdown {
namespace {

// Structured bindings name every member, so a new one stops this file from compiling until it is drawn and
// compared.
template <typename T>
auto Members(T& record) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, Verdict> || std::is_same_v<Plain, Finding>) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u] = record;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
  } else if constexpr (std::is_same_v<Plain, SourceReport>) {
    auto& [a, b, c, d, e, queries, g, h, rules] = record;
    return std::tie(a, b, c, d, e, g, h);
  } else if constexpr (std::is_same_v<Plain, ErrorNote>) {
    auto& [a, b, c, d, e, f] = record;
    return std::tie(a, b, c, d, e, f);
  } else if constexpr (std::is_same_v<Plain, Change> || std::is_same_v<Plain, AttemptNote>) {
    auto& [a, b, c, d, e] = record;
    return std::tie(a, b, c, d, e);
  } else if constexpr (std::is_same_v<Plain, TestNote>) {
    auto& [a, b, c, d] = record;
    return std::tie(a, b, c, d);
  } else if constexpr (std::is_same_v<Plain, Hop> || std::is_same_v<Plain, NextStep> ||
                       std::is_same_v<Plain, Problem> || std::is_same_v<Plain, Interval> ||
                       std::is_same_v<Plain, RuleNote>) {
    auto& [a, b] = record;
    return std::tie(a, b);
  } else {
    auto& [a, b, c] = record;
    return std::tie(a, b, c);
  }
}

constexpr std::tuple kLastOfEach{Outcome::kInconclusive, Role::kDismissed,   Confidence::kConfirmed,
                                 Layer::kOptic,          Aspect::kRivals,    Basis::kInferred,
                                 Owner::kUnknown,        Rerun::kMayHelp,    Telemetry::kNetworkCounters,
                                 SourceStatus::kRefused, ErrorRole::kCleanUp};

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

template <typename T>
void Draw(T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(Below(static_cast<int>(std::get<T>(kLastOfEach)) + 1));
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = static_cast<T>(std::is_same_v<T, bool> ? Below(2) : Below(1'000'000) / 7.0);
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, CauseId>) {
    value = T(fmt::format("\"é\n{}", Below(1000)));
  } else if constexpr (std::is_same_v<T, Time>) {
    value = At("2026-03-02T14:00:00Z") + Duration(Below(1'000'000'000));
  } else if constexpr (requires { value.has_value(); }) {
    if (Below(2) == 1) Draw(value.emplace());
  } else if constexpr (requires { value.emplace_back(); }) {
    for (int left = Below(3); left > 0; --left) Draw(value.emplace_back());
  } else {
    std::apply([](auto&... members) { (Draw(members), ...); }, Members(value));
  }
}

template <typename T>
std::string Spelled(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_same_v<T, CauseId>) {
    return std::string(value.name());
  } else if constexpr (std::is_same_v<T, Time>) {
    return std::to_string(value.time_since_epoch().count());
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Spelled(*value) : "none";
  } else if constexpr (requires { value.size(); }) {
    std::string items;
    for (const auto& item : value) items += Spelled(item) + ",";
    return "[" + items + "]";
  } else {
    return std::apply([](const auto&... members) { return ((Spelled(members) + ";") + ...); },
                      Members(value));
  }
}

TEST(StoredVerdicts, EveryVerdictIsReadBackExactly) {
  EXPECT_TRUE(rc::check([] {
    Verdict verdict;
    Draw(verdict);
    RC_ASSERT(Spelled(ParseVerdict(StoredVerdict(verdict)).value()) == Spelled(verdict));
  }));
}

TEST(StoredVerdicts, ANameThatIsNotKnownClaimsTheLeast) {
  const Verdict verdict =
      ParseVerdict(R"({"version":2,"outcome":"fine","findings":[{"role":"chief","confidence":"sure"}]})")
          .value();

  EXPECT_EQ(verdict.outcome, Outcome::kInconclusive);
  EXPECT_EQ(verdict.findings.at(0).role, Role::kWarning);
  EXPECT_EQ(verdict.findings.at(0).confidence, Confidence::kPossible);
}

TEST(StoredVerdicts, ANewerVersionIsRefusedByName) {
  EXPECT_THAT(ParseVerdict(R"({"version":3})").error().message, HasSubstr("newer walkdown"));
}

}  // namespace
}  // namespace walkdown
