#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/parser.h"

namespace walkdown {

// A line that was kept for later.
struct HeldLine {
  std::uint32_t number = 0;
  std::string text;
  std::optional<int> task;

  Line view() const { return {.number = number, .text = text, .task = task}; }
};

// How much of an output is looked at to recognise it.
inline constexpr std::size_t kHeadLines = 24;
inline constexpr std::size_t kHeadBytes = 16384;

// What one command printed on one device. Its first lines are held back until its format is known.
class Section {
 public:
  explicit Section(Sink& sink) : sink_(sink) {}

  void Add(const Line& line);
  void Finish();

  bool recognised() const { return recognised_ != nullptr; }
  // The first line that nothing took.
  const std::optional<HeldLine>& unknown() const { return unknown_; }

 private:
  struct Reader {
    const TextFormat* format = nullptr;
    std::unique_ptr<Parser> parser;
  };

  void Choose();
  void Note(const TextFormat* format, const Result<bool>& taken);
  void Dispatch(const Line& whole);

  Sink& sink_;
  std::string head_;
  std::vector<HeldLine> held_;
  bool chosen_ = false;
  Reader document_;
  std::vector<Reader> others_;
  const TextFormat* recognised_ = nullptr;
  std::optional<HeldLine> unknown_;
};

}  // namespace walkdown
