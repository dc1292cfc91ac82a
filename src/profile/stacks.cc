#include "profile/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_writer.hpp>
#include <ranges>

#include "base/text.h"
#include "wire/compression.h"

namespace walkdown::inline profile {
namespace {

std::map<std::string, std::uint64_t> OwnSamples(const Stacks& stacks) {
  std::map<std::string, std::uint64_t> own;
  for (const auto& [stack, samples] : stacks) own[stack.substr(stack.rfind(';') + 1)] += samples;
  return own;
}

}  // namespace

std::string Folded(const Stacks& stacks) {
  std::string text;
  for (const auto& [stack, samples] : stacks) text += fmt::format("{} {}\n", stack, samples);
  return text;
}

Result<Stacks> ParseFolded(std::string_view text) {
  constexpr std::int64_t kMostSamples = std::int64_t{1} << 40U;
  Stacks stacks;
  std::uint32_t number = 0;
  for (const std::string_view whole : Split(text, '\n')) {
    ++number;
    const std::string_view line = Trim(whole);
    if (line.empty()) continue;
    const std::size_t space = line.rfind(' ');
    const std::int64_t samples = ParseInt64(line.substr(space + 1)).value_or(-1);
    if (samples < 0 || samples > kMostSamples)
      return std::unexpected(
          Error{.line = number,
                .message = fmt::format(R"(expected a stack and a count, found "{}")", Excerpt(line))});
    // py-spy writes the samples that found no frame with an empty stack.
    stacks[space == std::string_view::npos ? "[unknown]" : Printable(line.substr(0, space))] +=
        static_cast<std::uint64_t>(samples);
  }
  return stacks;
}

// The field numbers are those of pprof's profile.proto. A function, its location and its name share one
// number.
std::string Pprof(const Stacks& stacks, Time start) {
  using protozero::pbf_writer;
  std::string message;
  pbf_writer profile(message);
  for (const char* const text : {"", "samples", "count"}) profile.add_string(6, text);
  {
    pbf_writer type(profile, 1);
    type.add_int64(1, 1);
    type.add_int64(2, 2);
  }
  std::map<std::string_view, std::uint64_t> numbers;
  for (const auto& [stack, samples] : stacks) {
    std::vector<std::uint64_t> locations;
    for (const std::string_view frame : Split(stack, ';')) {
      const auto [entry, added] = numbers.try_emplace(frame, numbers.size() + 3);
      locations.push_back(entry->second);
      if (!added) continue;
      profile.add_string(6, std::string(frame));
      {
        pbf_writer function(profile, 5);
        function.add_uint64(1, entry->second);
        function.add_uint64(2, entry->second);
      }
      pbf_writer location(profile, 4);
      location.add_uint64(1, entry->second);
      pbf_writer(location, 4).add_uint64(1, entry->second);
    }
    pbf_writer sample(profile, 2);
    sample.add_packed_uint64(1, locations.rbegin(), locations.rend());
    sample.add_uint64(2, samples);
  }
  profile.add_int64(9, start.time_since_epoch() / 1ns);
  return Gzip(message);
}

std::vector<GrownFunction> FunctionsThatGrew(const Stacks& good, const Stacks& bad) {
  constexpr std::size_t kMost = 3;
  // Counts scatter by their square root.
  constexpr double kDeviations = 2;
  std::map<std::string, std::uint64_t> usual = OwnSamples(good);
  std::vector<GrownFunction> grown;
  const auto gain = [](const GrownFunction& one) {
    return static_cast<double>(one.samples) - static_cast<double>(one.usual_samples);
  };
  for (const auto& [name, samples] : OwnSamples(bad)) {
    const GrownFunction function{name, samples, usual[name]};
    if (gain(function) > kDeviations * std::sqrt(static_cast<double>(samples + function.usual_samples + 1)))
      grown.push_back(function);
  }
  std::ranges::stable_sort(grown, std::greater(), gain);
  grown.resize(std::min(grown.size(), kMost));
  return grown;
}

}  // namespace walkdown::inline profile
