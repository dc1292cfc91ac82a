#include "formats/job/signature.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <re2/set.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include <mutex>
#include "base/text.h"

namespace walkdown::inline formats {
namespace {

const SiteSignatures* site_signatures = nullptr;

re2::RE2::Options SignatureOptions() {
  re2::RE2::Options options(re2::RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

std::unexpected<Error> BadRow(const YAML::Mark& mark, std::string message) {
  return std::unexpected(
      Error{.line = static_cast<std::uint32_t>(mark.line + 1), .message = std::move(message)});
}

// The position of the row's word among `words`, which follow the order of the enum.
template <typename Enum>
Result<Enum> Choice(const YAML::Node& row, const char* key, std::initializer_list<std::string_view> words,
                    std::string_view usual) {
  const auto word = row[key].as<std::string>(std::string(usual));
  const auto* const found = std::ranges::find(words, word);
  if (found == words.end())
    return BadRow(row.Mark(), fmt::format(R"(expected a {} of {}, found "{}")", key, fmt::join(words, ", "),
                                          Excerpt(word)));
  return static_cast<Enum>(found - words.begin());
}

Result<ConditionRow> ParseConditionRow(const YAML::Node& row) {
  constexpr std::array kParts{RefKind::kHost, RefKind::kGpu, RefKind::kNic, RefKind::kDisk, RefKind::kMount};
  ConditionRow condition{.times = row["times"] ? row["times"].as<int>() : 1,
                         .sets = row["sets"].as<std::string>(""),
                         .after = row["after"].as<std::string>("")};
  TRY_ASSIGN(
      condition.weight,
      Choice<Weight>(row, "weight", {"proof", "minor", "symptom", "warning", "clear", "over"}, "symptom"));
  TRY_ASSIGN(const std::size_t part,
             Choice<std::size_t>(row, "part", {"host", "gpu", "nic", "disk", "mount"}, "host"));
  condition.part = kParts.at(part);
  return condition;
}

// Of the rows that match one line, the highest wins, and of equals the first.
int Precedence(const Signature& signature) {
  const FailureDetail& means = signature.means;
  const int strength = static_cast<int>(means.strength);
  if (!signature.rule.empty()) return 100;
  if (signature.form == Signature::Form::kExit) return 40;
  if (means.kind == MessageClass::kOrigin) {
    if (means.strength == Strength::kSignal) return 35;
    return means.strength == Strength::kWeak ? 20 : 50 + strength;
  }
  if (means.kind == MessageClass::kEcho) return means.IsTimeout() ? 31 : 30;
  return means.kind == MessageClass::kCleanUp ? 10 : 0;
}

// It matches a text whose digits are all zeros if the pattern matches that text with any digits.
std::string WithZerosForDigits(std::string_view pattern) {
  static const re2::RE2 kExcludesDigits(R"(\[\^[^\]]*\d|\\[x\d])");
  static const re2::RE2 kNoText(R"((\{\d+(?:,\d*)?\}|\?P<\w+>))");
  re2::StringPiece rest(std::to_address(pattern.begin()), pattern.size());
  if (re2::RE2::PartialMatch(rest, kExcludesDigits)) return {};
  std::string zeros;
  while (!rest.empty()) {
    if (std::string kept; re2::RE2::Consume(&rest, kNoText, &kept)) {
      zeros += kept;
    } else {
      zeros += IsDigit(rest[0]) ? '0' : rest[0];
      rest.remove_prefix(1);
    }
  }
  return zeros;
}

Result<Signature> ParseSignatureRow(const YAML::Node& row) {
  constexpr auto kKeys = std::to_array<std::string_view>({"class", "cause", "strength", "speaker", "hint",
                                                          "waits", "missing", "says", "match", "example",
                                                          "weight", "part", "times", "sets", "after"});
  for (const auto& entry : row) {
    if (const auto key = entry.first.as<std::string>(); std::ranges::count(kKeys, key) == 0)
      return BadRow(entry.first.Mark(), fmt::format(R"(unknown key "{}")", Excerpt(key)));
  }
  Signature signature{.hint = row["hint"] && row["hint"].as<bool>(),
                      .match = row["match"].as<std::string>(""),
                      .example = row["example"].as<std::string>("")};
  FailureDetail& means = signature.means;
  const auto kind = row["class"].as<std::string>("");
  if (kind == "exit" || kind == "routine") {
    signature.form = kind == "exit" ? Signature::Form::kExit : Signature::Form::kRoutine;
    means.kind = MessageClass::kCleanUp;
  } else if (kind == "xid") {
    signature.form = Signature::Form::kXid;
    means.kind = MessageClass::kEcho;
  } else if (kind == "condition") {
    signature.form = Signature::Form::kCondition;
  } else {
    TRY_ASSIGN(
        means.kind,
        Choice<MessageClass>(
            row, "class", {"origin", "echo", "cleanup", "hint", "start", "progress", "ready", "finish"}, ""));
  }
  TRY_ASSIGN(means.speaker, Choice<Speaker>(row, "speaker", {"host", "job", "launcher", "scheduler"}, "job"));
  TRY_ASSIGN(means.strength, Choice<Strength>(row, "strength",
                                              {"signal", "weak", "indirect", "outside", "generic", "bare",
                                               "specific", "decisive"},
                                              "specific"));
  TRY_ASSIGN(
      means.missing,
      Choice<Missing>(row, "missing", {"peer_log", "worker_log", "nccl_log", "kernel_log"}, "peer_log"));
  TRY_ASSIGN(signature.condition, ParseConditionRow(row));
  means.cause = CauseId(row["cause"].as<std::string>(""));
  means.predicate = row["says"].as<std::string>("");
  if (row["waits"] && row["waits"].as<bool>()) means.how = CommError{.timed_out = true};
  if (signature.match.empty() || signature.example.empty())
    return BadRow(row.Mark(), "a signature needs a match and an example");
  if (means.cause.empty() == (means.kind == MessageClass::kOrigin || means.kind == MessageClass::kHint))
    return BadRow(row.Mark(), "an origin needs a cause, and no other class takes one");
  return signature;
}

}  // namespace

Result<std::vector<std::string>> GroupsOfPattern(const std::string& match) {
  const re2::RE2 pattern(match, SignatureOptions());
  if (!pattern.ok())
    return Failure(ErrorKind::kMalformed, "expected a regular expression: " + Printable(pattern.error()));
  std::vector<std::string> names;
  for (const auto& [name, number] : pattern.NamedCapturingGroups()) names.push_back(name);
  return names;
}

struct Signatures::Compiled {
  mutable std::once_flag with_zeros_made;
  mutable std::optional<re2::RE2::Set> with_zeros;  // Empty if it does not compile.
  re2::RE2::Set all{SignatureOptions(), re2::RE2::UNANCHORED};
  std::vector<std::unique_ptr<const re2::RE2>> each;
};

std::string_view SignatureMatch::Field(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

Result<Signatures> Signatures::Compile(std::vector<Signature> rows) {
  auto compiled = std::make_shared<Compiled>();
  for (const Signature& row : rows) {
    compiled->each.push_back(std::make_unique<re2::RE2>(row.match, SignatureOptions()));
    if (std::string why; compiled->all.Add(row.match, &why) < 0)
      return Failure(ErrorKind::kMalformed, "expected a regular expression: " + Printable(why));
  }
  if (!compiled->all.Compile())
    return Failure(ErrorKind::kTooLarge, "the signatures are too many to compile");
  Signatures table;
  table.rows_ = std::move(rows);
  table.compiled_ = std::move(compiled);
  return table;
}

Result<Signatures> Signatures::Parse(std::string_view yaml) try {
  const YAML::Node nodes = YAML::Load(std::string(yaml));
  std::vector<Signature> rows;
  for (const YAML::Node& row : nodes) {
    TRY_ASSIGN(Signature signature, ParseSignatureRow(row));
    rows.push_back(std::move(signature));
  }
  Result<Signatures> table = Compile(std::move(rows));
  for (std::size_t i = 0; !table && i < nodes.size(); ++i) {
    if (!GroupsOfPattern(nodes[i]["match"].Scalar()))
      return BadRow(nodes[i]["match"].Mark(), table.error().message);
  }
  return table;
} catch (const YAML::Exception& failure) {
  return BadRow(failure.mark, failure.msg);
}

SignatureMatch Signatures::Capture(std::size_t row, std::string_view message) const {
  const re2::RE2& pattern = *compiled_->each[row];
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(pattern.NumberOfCapturingGroups()) + 1);
  pattern.Match({std::to_address(message.begin()), message.size()}, 0, message.size(), re2::RE2::UNANCHORED,
                groups.data(), static_cast<int>(groups.size()));
  SignatureMatch match{&rows_[row], {groups[0].data(), groups[0].size()}};
  for (const auto& [name, number] : pattern.NamedCapturingGroups()) {
    const re2::StringPiece found = groups[static_cast<std::size_t>(number)];
    // A name may stand once in a pattern, so another branch adds a digit to it.
    const std::string_view field = std::string_view(name).substr(0, name.find_first_of("0123456789"));
    if (!found.empty()) match.fields.try_emplace(field, found.data(), found.size());
  }
  return match;
}

bool Signatures::MatchesAny(std::string_view message) const {
  return compiled_->all.Match({std::to_address(message.begin()), message.size()}, nullptr);
}

bool Signatures::MayMatchWithOtherDigits(std::string message) const {
  std::optional<re2::RE2::Set>& set = compiled_->with_zeros;
  std::call_once(compiled_->with_zeros_made, [&] {
    set.emplace(SignatureOptions(), re2::RE2::UNANCHORED);
    const auto add = [&](const Signature& row) {
      return set->Add(WithZerosForDigits(row.match), nullptr) >= 0;
    };
    if (!std::ranges::all_of(rows_, add) || !set->Compile()) set.reset();
  });
  std::ranges::replace_if(message, IsDigit, '0');
  return !set || set->Match(message, nullptr);
}

std::optional<SignatureMatch> Signatures::Find(std::string_view message) const {
  // Words this far behind a routine message are another one's, in a paste that lost its line ends.
  constexpr std::ptrdiff_t kLongestRoutine = 400;
  std::vector<int> found;
  if (!compiled_->all.Match({std::to_address(message.begin()), message.size()}, &found)) return std::nullopt;
  const auto row = [&](int number) -> const Signature& { return rows_[static_cast<std::size_t>(number)]; };
  std::ranges::sort(found, {}, [&](int number) { return std::pair(-Precedence(row(number)), number); });
  if (!row(found.front()).rule.empty()) return Capture(static_cast<std::size_t>(found.front()), message);
  std::optional<SignatureMatch> best;
  std::optional<SignatureMatch> routine;
  for (const int number : found) {
    std::optional<SignatureMatch>& kept = row(number).form == Signature::Form::kRoutine ? routine : best;
    if (!kept) kept = Capture(static_cast<std::size_t>(number), message);
  }
  // A weak row is an exception to a wider one of its cause.
  const auto narrows = [&](int number) {
    return best && row(number).means.strength == Strength::kWeak &&
           row(number).means.cause == best->signature->means.cause;
  };
  if (const auto weak = std::ranges::find_if(found, narrows); weak != found.end())
    best = Capture(static_cast<std::size_t>(*weak), message);
  if (!best || !routine) return best ? best : routine;
  const std::ptrdiff_t behind = best->words.end() - routine->words.begin();
  return behind > 0 && behind < kLongestRoutine ? routine : best;
}

std::vector<SignatureMatch> Signatures::FindAll(std::string_view message) const {
  std::vector<int> found;
  compiled_->all.Match({std::to_address(message.begin()), message.size()}, &found);
  std::ranges::sort(found);
  std::vector<SignatureMatch> matches;
  matches.reserve(found.size());
  for (const int number : found) matches.push_back(Capture(static_cast<std::size_t>(number), message));
  return matches;
}

void UseSiteSignatures(const SiteSignatures* signatures) { site_signatures = signatures; }
const SiteSignatures* SiteSignaturesInUse() { return site_signatures; }

const Signatures& HostSignatures() {
  if (site_signatures != nullptr) return site_signatures->of_hosts;
  static const Signatures kOfHosts = Signatures::Parse(HostSignatureRows()).value();
  return kOfHosts;
}

const Signatures& JobSignatures() {
  if (site_signatures != nullptr) return site_signatures->of_jobs;
  // A test parses the same text.
  static const Signatures kBuiltIn = Signatures::Parse(BuiltInSignatureRows()).value();
  return kBuiltIn;
}

}  // namespace walkdown::inline formats
