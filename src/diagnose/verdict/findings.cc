#include "diagnose/verdict/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/verdict/chain.h"
#include "diagnose/verdict/coverage.h"
#include "model/observations/jobs_output.h"

namespace walkdown::inline diagnose {
namespace {

Citation Cited(const Evidence& evidence, const Fact& fact) {
  return {fact.layer, fact.text, Cite(evidence, fact.origin)};
}

std::vector<Fact> SymptomFacts(const Symptom& symptom, bool with_slowdown, bool with_stop) {
  std::vector<Fact> facts;
  if (symptom.slowdown && with_slowdown) facts.push_back(symptom.slowdown->fact);
  if (symptom.behind_baseline && with_slowdown) facts.push_back(symptom.behind_baseline->fact);
  if (symptom.stop && with_stop) facts.push_back(symptom.stop->fact);
  return facts;
}

// A fault is over when its own signs are, or else when the slowdown is. While the work stands still, neither
// can be seen.
std::optional<Time> Ended(const RuleInput& input, const Suspect& suspect) {
  constexpr Duration kShortestQuiet = 30s;
  const Recovery& recovery = input.catalogue[suspect.cause].recovery;
  const Symptom& symptom = input.symptom;
  if (symptom.stop || !input.evidence.window || recovery.when == EndsWhen::kPartWorks) return std::nullopt;
  std::optional<Time> last = suspect.until;
  if (!last && suspect.onset && suspect.effect.Slows() && symptom.slowdown && symptom.slowdown->sustained)
    last = symptom.slowdown->span.to;
  const Duration quiet = recovery.quiet.value_or(kShortestQuiet + 3 * symptom.resolution);
  return last && input.evidence.window->to - *last > quiet ? last : std::nullopt;
}

bool RestsOnJobsWord(const Evidence& evidence, const Suspect& suspect) {
  if (suspect.sign == Sign::kHearsay || suspect.facts.empty()) return true;
  const std::size_t source = suspect.facts.front().origin.source;
  return source < evidence.sources.size() && IsJobsOutput(evidence.sources[source]);
}

bool WantsDrain(const RuleInput& input, const Ruling& ruling) {
  const Drain policy = input.catalogue[ruling.suspect.cause].drain;
  return ruling.IsRootCause() && !ruling.suspect.spares_host && input.graph.HostOf(ruling.suspect.part) &&
         policy != Drain::kNever && ruling.Rate() != Confidence::kPossible;
}

// A cause's own action may say to drain, which must not stand beside a verdict that drains nothing.
std::string ActionFor(const RuleInput& input, const Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  const CauseSpec& spec = input.catalogue[suspect.cause];
  const std::string& action = suspect.action.empty() ? spec.texts.action : suspect.action;
  const std::optional<PartIndex> host = input.graph.HostOf(suspect.part);
  if (!ruling.IsRootCause() || spec.drain != Drain::kAlways) return action;
  if (suspect.spares_host) {
    const bool as_written = !host || !suspect.action.empty() || spec.shown_by == Telemetry::kJobLog;
    return as_written ? action
                      : "Leave the host in service: this alone is no reason to take it out. Run the check "
                        "below, and run walkdown again if the fault returns.";
  }
  if (host && !input.graph[*host].unnamed && !WantsDrain(input, ruling))
    return "Leave the host in service until the check below confirms this: there is too little evidence to "
           "take it out.";
  const PartKind kind = input.graph[suspect.part].kind;
  const bool host_unknown =
      host ? input.graph[*host].unnamed
           : spec.Is(CauseClass::kFailedPart) && (kind == PartKind::kJob || kind == PartKind::kRank);
  return host_unknown ? "Find out which host this is, since nothing here names it. Then run again with "
                        "--host NAME to get the next step."
                      : action;
}

// Other hosts to test one against: two partners, and a pair that shows the usual speed.
std::vector<std::string> WithPartners(const RuleInput& input, PartIndex host) {
  constexpr std::size_t kHostsForPairs = 4;
  std::vector<std::string> names{input.graph[host].name};
  for (const PartIndex other : HostsInScope(input.evidence)) {
    if (other != host && !input.graph[other].unnamed && names.size() < kHostsForPairs)
      names.push_back(input.graph[other].name);
  }
  return names.size() < kHostsForPairs ? std::vector<std::string>() : names;
}

std::string ConfirmationFor(const RuleInput& input, const Suspect& suspect) {
  const CauseSpec& spec = input.catalogue[suspect.cause];
  const std::optional<PartIndex> host = input.graph.HostOf(suspect.part);
  if (!spec.retest || !host || input.evidence.IsNodeCheck()) return spec.texts.confirm;
  std::vector<std::string> hosts;
  if (!input.graph[*host].unnamed)
    hosts = spec.retest->between_hosts ? WithPartners(input, *host) : std::vector{input.graph[*host].name};
  if (spec.retest->between_hosts && hosts.empty()) return spec.texts.confirm;
  std::string command = "walkdown check";
  if (spec.retest->level != CheckLevel::kDefault)
    command += fmt::format(" --level {}", kCheckLevelNames.at(static_cast<std::size_t>(spec.retest->level)));
  if (!hosts.empty()) command += " --nodes " + ShellQuoted(CompressHostList(hosts));
  const bool disturbs = spec.retest->between_hosts || spec.retest->level != CheckLevel::kDefault;
  return fmt::format("Run `{}`{}{}. By hand: {}", command, hosts.empty() ? " on the host" : "",
                     disturbs ? " when no job runs there" : "", spec.texts.confirm);
}

// Empty when it has nothing to do with a slowdown, or nothing bounds its part in one.
std::optional<double> AccountsFor(const RuleInput& input, const Ruling& ruling) {
  const std::optional<Slowdown>& slowdown = input.symptom.slowdown;
  if (!slowdown || !ruling.suspect.cost || ruling.grounds.empty()) return std::nullopt;
  return std::min(ruling.suspect.cost->most, slowdown->fraction);
}

std::optional<PaceAccount> AccountForPace(const RuleInput& input, const std::vector<Ruling>& rulings) {
  const Symptom& symptom = input.symptom;
  const std::optional<Slowdown>& slowdown = symptom.slowdown ? symptom.slowdown : symptom.behind_baseline;
  if (!symptom.pace_measured && !slowdown) return std::nullopt;
  const double fraction = slowdown ? slowdown->fraction : 0;
  double left = fraction;
  for (const Ruling& ruling : rulings) {
    const Suspect& suspect = ruling.suspect;
    // What was there from the start explains no change within the run.
    const bool all_along = symptom.slowdown && !suspect.onset && !ruling.IsTimed();
    if (ruling.IsRootCause() && suspect.effect.Slows() && !all_along)
      left -= suspect.cost ? suspect.cost->most : fraction;
  }
  return PaceAccount{fraction, std::max(left, 0.0), symptom.smallest_detectable};
}

Finding MakeFinding(const RuleInput& input, const Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  const CauseSpec& spec = input.catalogue[suspect.cause];
  Chain chain = WalkDown(input, suspect);
  std::vector<Fact> facts = suspect.facts;
  if (ruling.IsRootCause()) {
    const std::vector<Fact> symptoms =
        SymptomFacts(input.symptom, suspect.effect.Slows(), suspect.effect.Stops());
    std::ranges::copy_if(symptoms, std::back_inserter(facts), [&](const Fact& symptom) {
      return std::ranges::count(suspect.facts, symptom.text, &Fact::text) == 0;
    });
    facts.insert(facts.end(), chain.facts.begin(), chain.facts.end());
    std::ranges::stable_sort(facts, {}, &Fact::layer);
  }
  Finding finding{
      .role = ruling.role,
      .why = ruling.Why(),
      .cause = suspect.cause,
      .part = input.graph[suspect.part].Id(),
      .headline = fmt::format("{} {}", Spoken(input.graph, suspect.part),
                              suspect.predicate.empty() ? spec.texts.predicate : suspect.predicate),
      .quote = suspect.quote,
      .confidence = ruling.Rate(),
      .onset = suspect.onset,
      .jobs_word = RestsOnJobsWord(input.evidence, suspect),
      .timed = ruling.IsTimed(),
      .ended = Ended(input, suspect),
      .chain = std::move(chain.hops),
      .grounds = ruling.grounds,
      .accounts_for = AccountsFor(input, ruling),
      .owner = spec.owner,
      .rerun = spec.rerun,
      .confirm = ConfirmationFor(input, suspect),
      .action = ActionFor(input, ruling)};
  if (suspect.suspect_end) finding.suspect_end = input.graph[*suspect.suspect_end].Id();
  for (const Fact& fact : facts) finding.evidence.push_back(Cited(input.evidence, fact));
  return finding;
}

// Victims are the job's hosts that hold no root cause.
void AssignHosts(const RuleInput& input, const std::vector<Ruling>& rulings, Verdict& verdict) {
  std::set<PartIndex> culprits;
  std::set<std::string> drain;
  for (const Ruling& ruling : rulings) {
    const std::optional<PartIndex> host = input.graph.HostOf(ruling.suspect.part);
    if (!ruling.IsRootCause() || !host) continue;
    culprits.insert(*host);
    if (WantsDrain(input, ruling) && !input.graph[*host].unnamed) drain.insert(input.graph[*host].name);
  }
  verdict.drain.assign(drain.begin(), drain.end());
  if (!input.evidence.job) return;
  std::set<PartIndex> hosts = input.evidence.job->hosts;
  for (const ProcessFailure* const error : input.symptom.fatal.all) {
    if (error->voice.host) hosts.insert(*error->voice.host);
  }
  std::vector<std::string> victims;
  for (const PartIndex host : hosts) {
    if (!culprits.contains(host)) victims.push_back(input.graph[host].name);
  }
  for (Finding& finding : verdict.findings) {
    // A log's error may come from any host that it does not name.
    if (finding.role == Role::kRootCause && (finding.quote.empty() || !culprits.empty()))
      finding.victims = victims;
  }
}

}  // namespace

void AddFindings(const RuleInput& input, const std::vector<Ruling>& rulings, Verdict& verdict) {
  for (const Ruling& ruling : rulings) {
    if (ruling.role != Role::kDismissed) verdict.findings.push_back(MakeFinding(input, ruling));
  }
  std::vector<Fact> symptoms = SymptomFacts(input.symptom, true, true);
  if (input.symptom.divergence) symptoms.push_back(input.symptom.divergence->fact);
  for (const Late& late : input.lateness.hosts) symptoms.push_back(late.facts.front());
  for (const Fact& fact : symptoms) verdict.symptoms.push_back(Cited(input.evidence, fact));
  verdict.pace = AccountForPace(input, rulings);
  AssignHosts(input, rulings, verdict);
}

}  // namespace walkdown::inline diagnose
