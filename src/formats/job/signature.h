// What is known of the messages of jobs, kernels and services, as a table. CONTRIBUTING.md
// describes a row.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

// What a message of a kernel or a service says of a part.
struct ConditionRow {
  Weight weight = Weight::kProof;
  RefKind part = RefKind::kHost;
  int times = 1;      // The row holds once its message has come this often.
  std::string sets;   // A context for the next lines.
  std::string after;  // The row holds only in that context.
};

struct Signature {
  enum class Form : std::uint8_t {
    kMessage,  // Of the class in `means`.
    kExit,     // A report of how a process ended, whose signal or status decides the class.
    kRoutine,  // Harmless, and so are the words that follow it.
    kCondition,
    kXid,  // Another program's report of an Xid.
  };

  Form form = Form::kMessage;
  FailureDetail means;  // Without the words of any one line.
  bool hint = false;    // In a warning, it is kept as a hint.
  std::string match;
  std::string example;
  ConditionRow condition;
  std::string rule;  // The name of a site's row, which wins over the built-in ones.
};

// The names of its groups, or why it is no regular expression.
Result<std::vector<std::string>> GroupsOfPattern(const std::string& match);

struct SignatureMatch {
  const Signature* signature = nullptr;
  std::string_view words;                               // A slice of the message.
  std::map<std::string_view, std::string_view> fields;  // By the name of their group.

  std::string_view Field(std::string_view name) const;
};

class Signatures {
 public:
  // `yaml` is a list of rows. An error names its line.
  static Result<Signatures> Parse(std::string_view yaml);
  static Result<Signatures> Compile(std::vector<Signature> rows);

  const std::vector<Signature>& rows() const { return rows_; }
  bool MatchesAny(std::string_view message) const;
  // False if no row matches, whatever digits stand in place of the message's. It is slow the first time.
  bool MayMatchWithOtherDigits(std::string message) const;
  // Tries every row in one pass over the message. Of several that match, the one that says most wins.
  std::optional<SignatureMatch> Find(std::string_view message) const;
  // All the rows that match, in the table's order.
  std::vector<SignatureMatch> FindAll(std::string_view message) const;

 private:
  struct Compiled;

  SignatureMatch Capture(std::size_t row, std::string_view message) const;

  std::vector<Signature> rows_;
  std::shared_ptr<const Compiled> compiled_;
};

// The files of job/signatures/, joined.
std::string_view BuiltInSignatureRows();
// Those of host/signatures/. They are apart, so that a job's words never pass for a kernel's.
std::string_view HostSignatureRows();

// The built-in tables as a site's rules have changed them.
struct SiteSignatures {
  Signatures of_jobs;
  Signatures of_hosts;
  std::optional<Signatures> steps;  // Only the patterns and the names of its rows count.
};
// Null for none. Only while no other thread runs.
void UseSiteSignatures(const SiteSignatures* signatures);
const SiteSignatures* SiteSignaturesInUse();

// The site's, or else the built-in ones.
const Signatures& JobSignatures();
const Signatures& HostSignatures();

}  // namespace walkdown::inline formats
