#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

namespace walkdown::inline history {

// Its folders, and its file's name whole and in pieces.
std::vector<std::string_view> WordsOfPath(std::string_view path);

// "4471_3" and "4471" in "train-4471_3.out". The digits of "node4471" are part of a word.
std::vector<std::string_view> JobNumbersIn(std::string_view name);

// Tells from a log's path which job it is of.
class LogNames {
 public:
  // From a scheduler's record in the file `listed_in`. `other_name` and `log` may be empty.
  void AddJob(const std::string& id, const std::string& other_name, std::string_view log,
              std::string_view listed_in);
  // `said` is the job that the log itself names, if any. Empty when nothing tells.
  std::string JobOf(const std::string& said, std::string_view path) const;

  void NoteFile(const std::string& job, std::string_view path);
  // The job of the nearest folder with any, if that has only one.
  std::string JobBeside(std::string_view path) const;
  // A name for each log that nothing gives an id. The files of one job's ranks and hosts, and its output and
  // its errors, get the same one.
  std::vector<std::string> NameTheRest(const std::vector<std::string_view>& paths);

 private:
  using Jobs = absl::flat_hash_map<std::string, std::string>;  // An empty value stands for several.

  Jobs by_name_;
  Jobs by_log_;
  Jobs by_folder_;
  std::string last_listing_;
  int in_last_listing_ = 0;
};

}  // namespace walkdown::inline history
