#include "support/files.h"

namespace walkdown {
namespace {

std::string Number(std::uint64_t value, unsigned bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string Shorts(std::initializer_list<unsigned> values) {
  std::string text;
  for (const unsigned value : values) text += Number(value, 2);
  return text;
}

std::string Set(unsigned id, const std::string& body) {
  return Number(id, 2) + Number(body.size() + 4, 2) + body;
}

constexpr unsigned kExported = 1772460000;

std::string Ipfix(const std::string& sets, unsigned domain = 1) {
  return Number(10, 2) + Number(sets.size() + 16, 2) + Number(kExported, 4) + Number(0, 4) +
         Number(domain, 4) + sets;
}

// Addresses, port, egress, octets, packets, status, and a vendor's field of variable length.
const std::string kTemplate =
    Set(2, Shorts({256, 8, 8, 4, 12, 4, 11, 2, 14, 4, 1, 4, 2, 1, 89, 1, 0x8001, 65535, 0, 9}));

std::string Record(unsigned status) {
  return Number(0x0a000001, 4) + Number(0x0a000002, 4) + Number(4791, 2) + Number(7, 4) + Number(3000, 4) +
         Number(5, 1) + Number(status, 1) + "\x02hi";
}

TEST(Ipfix, ATemplateAndASamplingRateApplyFromAnyFile) {
  const std::string options =
      Set(3, Shorts({300, 2, 1, 149, 4, 34, 4})) + Set(300, Number(1, 4) + Number(100, 4));
  const Evidence evidence =
      Resolve({{"a-data", Ipfix(Set(256, Record(64) + Record(64) + std::string(2, '\0')))},
               {"b-templates", Ipfix(kTemplate) + Ipfix(options)}},
              {.host = "leaf1"});
  EXPECT_THAT(Problems(evidence), IsEmpty());
  EXPECT_EQ(evidence.counts.flow_records, 2U);
  ASSERT_EQ(evidence.flows.size(), 1U);
  EXPECT_EQ(evidence.flows[0].packet.destination_ip, "10.0.0.2");
  EXPECT_THAT(Samples(evidence, "port/leaf1/ifindex7", Signal::kSampledTxRate),
              ElementsAre(2 * 3000 * 100 / 30));
}

TEST(Ipfix, AnotherDomainsTemplateDoesNotApply) {
  const Evidence evidence = Read(Ipfix(kTemplate, 1) + Ipfix(Set(256, Record(64)), 2));
  EXPECT_EQ(evidence.counts.flow_records, 0U);
  EXPECT_THAT(Problems(evidence), ElementsAre(HasSubstr("no file holds the template of 1 data set")));
  EXPECT_EQ(evidence.sources[0].status, SourceStatus::kPartial);
}

TEST(Ipfix, ADeniedFlowIsAFilterDrop) {
  EXPECT_THAT(RootCauses(Explain({{"x", Ipfix(kTemplate + Set(256, Record(129)))}})),
              ElementsAre(StartsWith("fabric.acl switch/")));
}

TEST(Netflow9, SpreadsAFlowOverItsLifetime) {
  const std::string header = Shorts({9, 2}) + Number(100000, 4) + Number(kExported, 4) + Number(0, 8);
  const std::string layout = Set(0, Shorts({256, 6, 8, 4, 12, 4, 14, 2, 1, 4, 22, 4, 21, 4}));
  const Evidence evidence = Read(header + layout +
                                 Set(256, Number(1, 4) + Number(2, 4) + Number(7, 2) + Number(6000, 4) +
                                              Number(40000, 4) + Number(99999, 4)));
  EXPECT_THAT(Samples(evidence, "port/n1/ifindex7", Signal::kSampledTxRate),
              ElementsAre(DoubleNear(100, 0.1), DoubleNear(100, 0.1)));
}

TEST(Ipfix, EveryCutIsReported) {
  const std::string whole = Ipfix(kTemplate + Set(256, Record(64)));
  for (std::size_t size = 1; size < whole.size(); ++size)
    EXPECT_THAT(Problems(Read(whole.substr(0, size))), Not(IsEmpty())) << size;
}

}  // namespace
}  // namespace walkdown
