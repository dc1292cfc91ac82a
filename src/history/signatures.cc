#include "history/signatures.h"

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline history {

std::string ErrorSignature(std::string_view quote) {
  constexpr std::size_t kLongest = 200;
  std::string signature;
  for (std::string_view word : Words(quote.substr(0, 2 * kLongest))) {
    if (!signature.empty()) signature += ' ';
    // "512.00 MiB" and "2.00 GiB" are one error.
    if (word.substr(std::min<std::size_t>(word.size(), 1)).starts_with("iB")) word.remove_prefix(1);
    for (word = FileName(word); !word.empty();) {
      const std::string_view run(word.begin(), std::ranges::find_if_not(word, IsAlphanumeric));
      if (std::ranges::none_of(run, IsDigit)) {
        signature += run.empty() ? word.substr(0, 1) : run;
      } else if (signature.ends_with("#.")) {
        signature.pop_back();
      } else {
        signature += '#';
      }
      word.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
  }
  signature.resize(std::min(signature.size(), kLongest));
  return signature;
}

absl::flat_hash_set<const AttemptRow*> FindSameFailures(const JobHistory& history) {
  const auto script_of = [](const AttemptRow* row) {
    return std::pair(row->user, row->name.empty() ? std::string_view(row->job) : row->name);
  };
  const auto has_error = [](const AttemptRow* row) { return row->Failed() && !row->result->quote.empty(); };
  absl::flat_hash_set<std::pair<std::string_view, std::string_view>> scripts;
  for (const AttemptRow& row : history.rows) {
    if (has_error(&row)) scripts.insert(script_of(&row));
  }
  std::vector<const AttemptRow*> rows;
  for (const AttemptRow& row : history.rows) {
    if (scripts.contains(script_of(&row))) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, {}, [&](const AttemptRow* row) {
    return std::pair(script_of(row), row->name.empty() ? std::nullopt : row->start);
  });
  absl::flat_hash_set<const AttemptRow*> same;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const AttemptRow* const before = rows[i - 1];
    const AttemptRow* const row = rows[i];
    // The tasks of an array are no retries of each other.
    const bool follows = row->job == before->job || (row->start >= before->End() && !row->job.contains('_'));
    if (script_of(before) == script_of(row) && follows && has_error(before) && has_error(row) &&
        before->result->cause == row->result->cause &&
        ErrorSignature(before->result->quote) == ErrorSignature(row->result->quote))
      same.insert(row);
  }
  return same;
}

}  // namespace walkdown::inline history
