#include "history/log_names.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "base/text.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline history {
namespace {

// A shorter number in a path is more likely a rank's or a host's.
constexpr std::size_t kShortestIdInName = 3;

std::string_view FolderOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

void NoteJob(absl::flat_hash_map<std::string, std::string>& jobs, std::string_view key,
             const std::string& job) {
  const auto [known, added] = jobs.try_emplace(std::string(key), job);
  if (!added && known->second != job) known->second.clear();
}

// The folder of a job, for a file that is only one rank's or one host's.
std::optional<std::string_view> FolderOfPiece(std::string_view path) {
  // torchrun's --log-dir has RUN/attempt_0/RANK/stderr.log.
  if (path.contains("/attempt_")) return Before(path, "/attempt_");
  const auto is_numbered = [](std::string_view name) {
    return ContainsAny(Lower(name), {"rank", "node", "host", "worker"}) && std::ranges::any_of(name, IsDigit);
  };
  if (is_numbered(FileName(FolderOf(path)))) return FolderOf(FolderOf(path));
  const std::string_view name = FileName(path);
  if (is_numbered(name) || name.starts_with("stdout") || name.starts_with("stderr")) return FolderOf(path);
  return std::nullopt;
}

}  // namespace

std::vector<std::string_view> JobNumbersIn(std::string_view name) {
  std::vector<std::string_view> numbers;
  const auto word_from = [&](std::size_t at) {
    const std::string_view rest = name.substr(std::min(at, name.size()));
    return std::string_view(rest.begin(), std::ranges::find_if_not(rest, IsAlphanumeric));
  };
  for (std::size_t at = 0; at < name.size(); at += word_from(at).size() + 1) {
    std::string_view word = word_from(at);
    const std::size_t end = at + word.size();
    // PBS and others write NAME.o4471 and NAME.e4471.
    for (const std::string_view prefix : {"job", "o", "e"}) {
      if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
    }
    if (word.empty() || !std::ranges::all_of(word, IsDigit)) continue;
    if (name.substr(end).starts_with('_') && ParseInt(word_from(end + 1)))
      numbers.push_back(name.substr(end - word.size(), word.size() + 1 + word_from(end + 1).size()));
    if (word.size() >= kShortestIdInName) numbers.push_back(word);
  }
  return numbers;
}

std::vector<std::string_view> WordsOfPath(std::string_view path) {
  std::vector<std::string_view> words = Split(path, '/');
  const std::string_view stem = Before(FileName(path), ".");
  words.push_back(stem);
  for (const char separator : {'-', '_'}) {
    if (const std::size_t first = stem.find(separator); first != std::string_view::npos)
      words.insert(words.end(), {stem.substr(first + 1), stem.substr(0, stem.rfind(separator))});
  }
  std::ranges::copy(Split(FileName(path), '.'), std::back_inserter(words));
  return words;
}

void LogNames::AddJob(const std::string& id, const std::string& other_name, std::string_view log,
                      std::string_view listed_in) {
  by_name_[id] = id;
  if (!other_name.empty()) by_name_.try_emplace(other_name, id);
  if (!log.empty()) NoteJob(by_log_, log, id);
  if (last_listing_ != listed_in) {
    last_listing_ = listed_in;
    in_last_listing_ = 0;
  }
  // A long table has soon shown that its folder holds several jobs.
  constexpr int kEnough = 1000;
  if (++in_last_listing_ <= kEnough) NoteFile(id, listed_in);
}

std::string LogNames::JobOf(const std::string& said, std::string_view path) const {
  const auto job_in = [](const Jobs& jobs, std::string_view key) {
    const auto found = jobs.find(std::string(key));
    return found == jobs.end() ? "" : found->second;
  };
  if (std::string job = job_in(by_name_, said); !job.empty()) return job;
  if (said.empty()) {
    if (std::string job = job_in(by_log_, FileName(path)); !job.empty()) return job;
  }
  const std::vector<std::string_view> names = Split(path, '/');
  for (const std::string_view name : std::views::reverse(names)) {
    for (const std::string_view number : JobNumbersIn(name)) {
      // A task's log has its own number, which a table without JobIDRaw lacks.
      if (std::string job = job_in(by_name_, number); !job.empty() && (said.empty() || number.contains('_')))
        return job;
    }
    const std::string pod = OwnerOfPod(Before(name, "."));
    if (std::string job = job_in(by_name_, pod); !job.empty() && said.empty() && !ParseInt64(pod)) return job;
  }
  return said;
}

void LogNames::NoteFile(const std::string& job, std::string_view path) {
  while (!job.empty() && !path.empty()) NoteJob(by_folder_, path = FolderOf(path), job);
}

std::string LogNames::JobBeside(std::string_view path) const {
  while (!path.empty()) {
    const auto found = by_folder_.find(std::string(path = FolderOf(path)));
    if (found != by_folder_.end()) return found->second;
  }
  return {};
}

std::vector<std::string> LogNames::NameTheRest(const std::vector<std::string_view>& paths) {
  std::vector<std::string> names;
  for (std::string_view path : paths) {
    const std::optional<std::string_view> folder = FolderOfPiece(path);
    for (const std::string_view ending : {".gz", ".out", ".err"}) {
      if (path.ends_with(ending)) path.remove_suffix(ending.size());
    }
    names.emplace_back(folder.value_or(path));
    if (!folder) NoteFile(names.back(), path);
  }
  // A folder of pieces belongs to the one log beside it, unless other folders could as well.
  std::map<std::string, std::set<std::string>> folders;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (FolderOfPiece(paths[i])) folders[JobBeside(paths[i])].insert(names[i]);
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string whole = FolderOfPiece(paths[i]) ? JobBeside(paths[i]) : "";
    if (!whole.empty() && folders[whole].size() == 1) names[i] = whole;
    if (names[i].empty()) names[i] = "unknown";
  }
  return names;
}

}  // namespace walkdown::inline history
