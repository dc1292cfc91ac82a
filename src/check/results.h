#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/parser.h"
#include "process/command.h"

namespace walkdown::inline check {

// Bytes by their path, which is HOST/check-NAME. They are files that `explain` reads.
using ResultFiles = std::map<std::string, std::string>;

// The host whose check wrote a file of that path. Empty for any other file.
std::string HostOfResult(std::string_view path);
std::vector<Observations> ReadResults(const ResultFiles& files);

// Gathers what the tests of one host find: other programs' output as it was, and our own readings as
// observations. It is for one thread.
class Results {
 public:
  explicit Results(std::string host, std::string name = "readings")
      : host_(std::move(host)), name_(std::move(name)) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  Sink& sink() { return sink_; }
  RefIndex host() { return sink_.Ref({}, 0); }
  void Note(NodeTest test, TestStatus status, std::string why = {});
  // For a program that gave no result.
  void NoteFailure(NodeTest test, const CommandResult& ran);

  // What `explain` would read in it.
  Observations Parse(std::string_view command, std::string_view output) const;
  void Keep(const std::string& name, std::string_view command, std::string_view output);

  ResultFiles Finish();

 private:
  std::string Transcript(std::string_view command, std::string_view output) const;

  std::string host_;
  std::string name_;
  ResultFiles files_;
  Observations own_;
  Sink sink_{own_};
};

}  // namespace walkdown::inline check
