#include "base/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

/// @limits Files
/// - A Slurm host list has at most {kMaxHosts} names of {kMaxNameBytes bytes}. A larger one is refused.

namespace walkdown::inline base {
namespace {

// Several times the largest cluster, yet small enough that a corrupt range cannot exhaust memory.
constexpr std::size_t kMaxHosts = 200'000;
constexpr std::size_t kMaxNameBytes = 255;

std::unexpected<Error> BadList(std::string_view expected, std::string_view found) {
  return Failure(ErrorKind::kMalformed, fmt::format(R"(expected {}, found "{}")", expected, Excerpt(found)));
}

Result<std::vector<std::string>> ExpandRanges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : Split(ranges, ',')) {
    const std::string_view low = Before(range, "-");
    const std::optional<int> first = ParseInt(low);
    const std::optional<int> last = range.contains('-') ? ParseInt(After(range, "-")) : first;
    if (!first || !last || *last < *first || low.size() > kMaxNameBytes) {
      return BadList("a rising range such as 01-08", range);
    }
    for (std::int64_t number = *first; number <= *last; ++number) {
      if (numbers.size() == kMaxHosts) return BadList("a range of at most 200,000 hosts", range);
      std::string& digits = numbers.emplace_back(std::to_string(number));
      if (digits.size() < low.size()) digits.insert(0, low.size() - digits.size(), '0');
    }
  }
  return numbers;
}

// Expands the name at the front of `list`, and removes it with its comma.
Result<std::vector<std::string>> TakeName(std::string_view& list) {
  std::vector<std::string> names{""};
  while (!list.empty() && list.front() != ',') {
    std::string_view piece = list.substr(0, list.find_first_of(",["));
    Result<std::vector<std::string>> endings = std::vector{std::string(piece)};
    if (piece.empty()) {
      if (!list.contains(']')) return BadList("a closing ']'", list);
      piece = list.substr(0, list.find(']') + 1);
      endings = ExpandRanges(piece.substr(1, piece.size() - 2));
    }
    if (!endings) return endings;
    if (names.size() * endings->size() > kMaxHosts) return BadList("at most 200,000 hosts", piece);
    if (names[0].size() + endings->front().size() > kMaxNameBytes) return BadList("a shorter name", piece);
    std::vector<std::string> longer;
    longer.reserve(names.size() * endings->size());
    for (const std::string& name : names) {
      for (const std::string& ending : *endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
    list.remove_prefix(piece.size());
  }
  if (!list.empty()) list.remove_prefix(1);
  return names;
}

std::string FormatRanges(const std::set<int>& numbers, std::size_t width) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const int first = *next;
    int last = first;
    for (++next; next != numbers.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(first == last ? fmt::format("{:0{}}", first, width)
                                   : fmt::format("{:0{}}-{:0{}}", first, width, last, width));
  }
  return numbers.size() == 1 ? ranges.front() : fmt::format("[{}]", Join(ranges, ","));
}

}  // namespace

Result<std::vector<std::string>> ExpandHostList(std::string_view list) {
  std::vector<std::string> hosts;
  while (!list.empty()) {
    Result<std::vector<std::string>> names = TakeName(list);
    if (!names) return names;
    if (hosts.size() + names->size() > kMaxHosts) return BadList("at most 200,000 hosts", names->back());
    if (!names->front().empty())
      hosts.insert(hosts.end(), std::move_iterator(names->begin()), std::move_iterator(names->end()));
  }
  return hosts;
}

std::string CompressHostList(const std::vector<std::string>& hosts) {
  std::map<std::pair<std::string, std::size_t>, std::set<int>> by_prefix_and_width;
  for (const std::string& host : hosts) {
    const std::size_t digits_at = host.find_last_not_of("0123456789") + 1;
    if (const std::optional<int> number = ParseInt(host.substr(digits_at))) {
      by_prefix_and_width[{host.substr(0, digits_at), host.size() - digits_at}].insert(*number);
    } else {
      by_prefix_and_width[{host, 0}];
    }
  }
  std::vector<std::string> groups;
  for (const auto& [key, numbers] : by_prefix_and_width) {
    groups.push_back(numbers.empty() ? key.first : key.first + FormatRanges(numbers, key.second));
  }
  return Join(groups, ",");
}

bool IsAddress(std::string_view name) {
  return name.contains(':') || name.find_first_not_of("0123456789.") == std::string_view::npos;
}

std::string ShortHostName(std::string_view name) { return Lower(IsAddress(name) ? name : Before(name, ".")); }

}  // namespace walkdown::inline base
