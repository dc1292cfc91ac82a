#include "diagnose/verdict/error_notes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace walkdown::inline diagnose {

std::vector<ErrorNote> NoteErrors(const Evidence& evidence, const FatalErrors& fatal) {
  constexpr std::size_t kWordingsOfRole = 4;
  std::vector<ErrorNote> notes;
  std::map<ErrorRole, std::map<std::string, std::size_t>> positions;
  const auto note = [&](ErrorRole role, const ProcessFailure& error) {
    std::string wording = error.text;
    std::erase_if(wording, IsDigit);
    std::map<std::string, std::size_t>& known = positions[role];
    if (const auto found = known.find(wording); found != known.end()) {
      ++notes[found->second].count;
    } else if (known.size() < kWordingsOfRole) {
      known.emplace(std::move(wording), notes.size());
      notes.push_back(
          {role, error.text, evidence.graph[error.part].Id(), error.time, Cite(evidence, error.origin)});
    }
  };
  for (const ProcessFailure* const origin : fatal.origins) note(ErrorRole::kOrigin, *origin);
  const std::set<const ProcessFailure*> origins(fatal.origins.begin(), fatal.origins.end());
  for (const ProcessFailure* const error : fatal.all) {
    if (origins.contains(error)) continue;
    if (error->kind == MessageClass::kCleanUp || error->strength == Strength::kSignal) {
      note(ErrorRole::kCleanUp, *error);
    } else {
      note(error->kind == MessageClass::kEcho ? ErrorRole::kEcho : ErrorRole::kOther, *error);
    }
  }
  std::ranges::stable_sort(notes, {}, &ErrorNote::role);
  return notes;
}

}  // namespace walkdown::inline diagnose
