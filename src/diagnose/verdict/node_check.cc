#include "diagnose/verdict/node_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/localise/node_profile.h"

namespace walkdown::inline diagnose {
namespace {

// A test that was tried twice counts by its better try.
std::map<PartIndex, std::map<NodeTest, const TestOfHost*>> TestsByHost(const Evidence& evidence) {
  std::map<PartIndex, std::map<NodeTest, const TestOfHost*>> by_host;
  for (const TestOfHost& test : evidence.tests) {
    const TestOfHost*& known = by_host[test.part][test.test];
    if (known == nullptr || test.status < known->status) known = &test;
  }
  return by_host;
}

std::string SpeedsIn(const Evidence& evidence, NodeTest test) {
  std::vector<double> speeds;
  for (const auto& [key, speed] : BestSpeedsOf(evidence)) {
    if (speed->test == test) speeds.push_back(speed->bytes_per_second / 1e9);
  }
  for (const Transfer& transfer : evidence.transfers) {
    if (test == NodeTest::kBetweenHosts) speeds.push_back(transfer.bytes_per_second / 1e9);
  }
  if (speeds.empty()) return {};
  const auto [least, most] = std::ranges::minmax(speeds);
  return speeds.size() == 1 ? Figure(least) + " GB/s"
                            : fmt::format("{} to {} GB/s", Figure(least), Figure(most));
}

// The test without which the host cannot pass. Null when there is none.
const TestOfHost* MissingTest(const std::map<NodeTest, const TestOfHost*>& tests, bool needs_gpus) {
  std::map<CheckLevel, const TestOfHost*> untested;  // The first test of each level of which none ran.
  std::set<CheckLevel> tested;
  CheckLevel asked = CheckLevel::kDefault;
  for (const auto& [name, test] : tests) {
    const bool essential = name == NodeTest::kBetweenHosts || (name == NodeTest::kGpus && needs_gpus);
    if (test->status == TestStatus::kUnfinished || (essential && test->status != TestStatus::kRan))
      return test;
    asked = std::max(asked, Describe(name).level);
    if (test->status == TestStatus::kRan) tested.insert(Describe(name).level);
    if (test->status == TestStatus::kUnavailable) untested.try_emplace(Describe(name).level, test);
  }
  return tested.contains(asked) || !untested.contains(asked) ? nullptr : untested.at(asked);
}

}  // namespace

void DropSettledDoubts(const RuleInput& input, std::vector<Doubt>& doubts) {
  const auto is_port = [](const SpecEntry& entry) { return entry.key == SpecKey::kRdmaPort; };
  if (std::ranges::none_of(input.evidence.spec, is_port)) return;
  const std::map<PartIndex, NodeProfile> profiles = ProfilesOfNodes(input.evidence);
  const auto has_spec = [&](PartIndex host) {
    return profiles.contains(host) && !SpecFor(input.evidence, profiles.at(host)).empty();
  };
  if (std::ranges::all_of(TestedHosts(input.evidence), has_spec))
    std::erase_if(doubts, [](const Doubt& doubt) { return doubt.cause == "link.down"_cause; });
}

std::vector<TestNote> NoteTests(const Evidence& evidence) {
  std::map<std::tuple<NodeTest, TestStatus, std::string>, std::vector<std::string>> alike;
  for (const auto& [host, tests] : TestsByHost(evidence)) {
    for (const auto& [name, test] : tests)
      alike[{name, test->status, test->why}].push_back(evidence.graph[host].name);
  }
  std::vector<TestNote> notes;
  for (const auto& [outcome, hosts] : alike) {
    const auto& [test, status, why] = outcome;
    notes.push_back({std::string(Describe(test).name),
                     std::string(kTestStatusNames.at(static_cast<std::size_t>(status))),
                     CompressHostList(hosts),
                     status == TestStatus::kRan && why.empty() ? SpeedsIn(evidence, test) : why});
  }
  return notes;
}

void ConcludeNodeCheck(const Evidence& evidence, Verdict& verdict) {
  std::map<PartIndex, NodeProfile> profiles = ProfilesOfNodes(evidence);
  std::vector<std::string> hosts;
  std::vector<std::string> unproven;
  std::set<NodeTest> unavailable;
  const TestOfHost* missing = nullptr;
  CheckLevel level = CheckLevel::kDefault;
  for (const auto& [host, tests] : TestsByHost(evidence)) {
    hosts.push_back(evidence.graph[host].name);
    const NodeProfile spec = SpecFor(evidence, profiles[host]);
    const bool needs_gpus = !spec.contains({SpecKey::kGpus, {}}) || BuildOf(spec).second > 0;
    if (const TestOfHost* const test = MissingTest(tests, needs_gpus)) {
      unproven.push_back(hosts.back());
      if (missing == nullptr) missing = test;
    }
    for (const auto& [name, test] : tests) {
      level = std::max(level, Describe(name).level);
      if (test->status == TestStatus::kUnavailable) unavailable.insert(name);
    }
  }
  if (missing != nullptr) {
    verdict.summary = fmt::format("No fault shows, but {} did not pass: {} could not be checked{}.",
                                  CompressHostList(unproven), Describe(missing->test).words,
                                  unproven.size() > 1 ? " on " + evidence.graph[missing->part].name : "");
    verdict.next_step = {missing->why,
                         missing->status == TestStatus::kNothingToTest
                             ? "for a node that is meant to have no GPU, write a spec with --write-spec"
                             : "fix that, and run walkdown check again"};
    return;
  }
  std::vector<std::string> names;
  for (const NodeTest test : unavailable) names.emplace_back(Describe(test).words);
  verdict.outcome = Outcome::kHealthy;
  verdict.summary = fmt::format("{} passed the {} check.{}", CompressHostList(hosts),
                                kCheckLevelNames.at(static_cast<std::size_t>(level)),
                                names.empty() ? "" : fmt::format(" Not checked: {}.", Join(names, ", ")));
}

}  // namespace walkdown::inline diagnose
