#include "check/pairing.h"

#include <algorithm>
#include <tuple>

namespace walkdown::inline check {
namespace {

// Two show a slow member, and a third allows for a partner that was slow too.
constexpr std::size_t kMostPartners = 3;

bool NeedsPartner(const PairingMember& member) {
  return member.standing.value_or(PairStanding::kSuspect) == PairStanding::kSuspect &&
         member.met.size() < kMostPartners;
}

// Lower is better.
int RankAsPartner(const PairingMember& member, const PairingMember& partner) {
  if (partner.standing == PairStanding::kSuspect) return 2;
  return member.standing.has_value() == partner.standing.has_value() ? 0 : 1;
}

}  // namespace

std::vector<std::pair<std::size_t, std::size_t>> NextPairs(const std::vector<PairingMember>& members) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  std::vector<bool> taken(members.size());
  std::set<std::optional<PartIndex>> crossed;
  const bool any_passed = std::ranges::count(members, PairStanding::kPassed, &PairingMember::standing) > 0;
  for (std::size_t one = 0; one < members.size(); ++one) {
    const PairingMember& member = members[one];
    if (taken[one] || !NeedsPartner(member)) continue;
    std::optional<std::tuple<bool, int, std::size_t, std::size_t>> best;
    bool can_stay = false;  // Its own leaf has a partner, in this round or the next.
    for (std::size_t other = 0; other < members.size(); ++other) {
      const PairingMember& partner = members[other];
      const bool suspect = partner.standing == PairStanding::kSuspect;
      // Two suspects tell little about each other, but some two must pass before any can be blamed.
      if (other == one || member.met.contains(other) || partner.standing == PairStanding::kBlamed ||
          (suspect && any_passed) || (partner.standing != PairStanding::kPassed && !NeedsPartner(partner)))
        continue;
      const bool crosses = partner.leaf != member.leaf;
      can_stay = can_stay || !crosses;
      if (taken[other] || (crosses && (crossed.contains(member.leaf) || crossed.contains(partner.leaf))))
        continue;
      const std::tuple choice(crosses, RankAsPartner(member, partner), partner.met.size(), other);
      if (!best || choice < *best) best = choice;
    }
    if (!best || (std::get<bool>(*best) && can_stay)) continue;
    const std::size_t other = std::get<3>(*best);
    taken[one] = taken[other] = true;
    if (std::get<bool>(*best)) crossed.insert({member.leaf, members[other].leaf});
    pairs.emplace_back(one, other);
  }
  return pairs;
}

}  // namespace walkdown::inline check
