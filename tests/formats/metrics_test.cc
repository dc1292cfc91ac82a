#include "support/files.h"

namespace walkdown {
namespace {

TEST(Metrics, EveryEncodingGivesTheSameSeries) {
  for (
      const char* const text :
      {"DCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 1980 1772460000000\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 900 "
       "1772460030000\n",
       "# TYPE DCGM_FI_DEV_SM_CLOCK gauge\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\",} 1.98e3 1772460000.0 # {a=\"b\"} "
       "1\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\",} 900 1772460030\n# EOF",
       "{__name__=\"DCGM_FI_DEV_SM_CLOCK\", gpu=\"0\"} 900 "
       "1772460030000\n{__name__=\"DCGM_FI_DEV_SM_CLOCK\", gpu=\"0\"} 1980 1772460000000\n",
       R"({"metric":{"__name__":"DCGM_FI_DEV_SM_CLOCK","gpu":"0"},"values":[1980,900],"timestamps":[1772460000000,1772460030000]})",
       "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[\n{\"metric\":{\"__name__\":"
       "\"DCGM_FI_DEV_SM_CLOCK\",\n\"gpu\":\"0\",\"x\":\"]}\\\"\"},\n"
       "\"values\":[[1772460000,\"1980\"],[1772460030,\"900\"]]}]}}"}) {
    SCOPED_TRACE(text);
    const Evidence evidence = Read(text);
    EXPECT_THAT(Problems(evidence), IsEmpty());
    EXPECT_THAT(Samples(evidence, "gpu/n1/0", Signal::kSmClock), ElementsAre(1980, 900));
    EXPECT_EQ(evidence.series.Latest(evidence.graph.Find("gpu/n1/0").value(), Signal::kSmClock)->time,
              At("2026-03-02T14:00:30Z"));
    EXPECT_EQ(evidence.counts.series, 1U);
  }
}

TEST(Metrics, CountsWhatTheCatalogueDoesNotKnow) {
  const Evidence evidence = Read(
      "a_bucket{le=\"1\"} 1\na_bucket{le=\"+Inf\"} NaN\nb:c_total{l=\"x\\\"\x01}\"} +Inf\na_bucket{le=\"1\"} "
      "2\n");
  EXPECT_EQ(evidence.counts.series, 3U);
  EXPECT_EQ(evidence.counts.samples, 4U);
}

TEST(Metrics, PointsAtABadValueAndKeepsTheRest) {
  const Evidence evidence = Read("a_b 1\na_c 1x\na_d 2\n");
  EXPECT_THAT(Problems(evidence), ElementsAre(R"(2: expected a number, found "1x" (column 5))"));
  EXPECT_EQ(evidence.sources[0].status, SourceStatus::kPartial);
  EXPECT_EQ(evidence.counts.series, 2U);
}

TEST(Metrics, RejectsASampleCutInsideItsTimestamp) {
  const Evidence evidence =
      Read("DCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 1980 1772460000\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 900 17724");
  EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith("2: expected a timestamp like")));
  EXPECT_THAT(Samples(evidence, "gpu/n1/0", Signal::kSmClock), ElementsAre(1980));
}

TEST(Metrics, KeepsTheWholeSeriesOfATruncatedAnswer) {
  const Evidence evidence = Read(
      R"({"data":{"resultType":"vector","result":[{"metric":{"__name__":"up"},"value":[1,"1"]},{"metric":{"__na)");
  EXPECT_EQ(evidence.counts.samples, 1U);
  EXPECT_THAT(Problems(evidence), ElementsAre(HasSubstr("cut short")));
}

TEST(Metrics, PassesOnTheServersError) {
  EXPECT_THAT(Problems(Read(R"({"status":"error","errorType":"timeout","error":"query timed out"})")),
              ElementsAre("1: the query failed: query timed out"));
}

TEST(Metrics, CitesTheLineOfEachSample) {
  const Evidence evidence = Read(
      "DCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 1 10\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 2 20\na_b "
      "1\nDCGM_FI_DEV_SM_CLOCK{gpu=\"0\"} 3 30\n");
  const Curve curve = evidence.series.CurveOf(*evidence.graph.Find("gpu/n1/0"), Signal::kSmClock);
  EXPECT_EQ(Cite(evidence, curve[1].origin), "file:2");
  EXPECT_EQ(Cite(evidence, curve[2].origin), "file:4");
}

}  // namespace
}  // namespace walkdown
