#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/parser.h"

namespace walkdown::inline formats {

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

struct FoundDocument {
  const TextFormat* format = nullptr;
  std::size_t title = 0;  // The lines before it.
};
// The document that an output starts with, if it does.
FoundDocument FindDocument(std::span<const HeldLine> head);

// What one command printed on one device. Its first lines are held back until its format is known.
class Section {
 public:
  // `beside_document` is offered each line that the document does not take, and says whether it took it.
  Section(Sink& sink, std::function<bool(const Line&)> beside_document)
      : sink_(sink), beside_document_(std::move(beside_document)) {}

  void Add(const Line& line);
  void Finish();

  bool recognised() const { return recognised_ != nullptr; }
  // The number of the first line that nothing took.
  std::optional<std::uint32_t> unknown() const { return unknown_; }

 private:
  struct Reader {
    const TextFormat* format = nullptr;
    std::unique_ptr<Parser> parser;
  };

  // Of the `newest` line, if one is given, only the start was held.
  void Choose(const Line* newest);
  void Note(const TextFormat* format, const Result<bool>& taken);
  void Dispatch(const Line& whole);

  Sink& sink_;
  std::function<bool(const Line&)> beside_document_;
  std::size_t held_bytes_ = 0;
  std::vector<HeldLine> held_;
  bool chosen_ = false;
  Reader document_;
  std::vector<Reader> others_;
  const TextFormat* recognised_ = nullptr;
  std::optional<std::uint32_t> unknown_;
};

}  // namespace walkdown::inline formats
