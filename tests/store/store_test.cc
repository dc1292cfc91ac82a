#include <rapidcheck.h>

#include <bit>

#include "base/disk.h"
#include "store/record_store.h"
#include "store/sample_store.h"
#include "support/command_line.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

using Points = std::vector<std::pair<std::int64_t, double>>;

constexpr std::int64_t kNoon = 1772452800000;  // 2026-03-02T12:00:00Z
constexpr std::int64_t kDay = 86400000;

Points PointsOf(const std::vector<Sample>& samples) {
  Points points;
  for (const Sample& sample : samples) points.emplace_back(sample.milliseconds - kNoon, sample.value);
  return points;
}

TEST(StoredSeries, AreClippedOfATimeThatWouldWrapIntoTheWindow) {
  const Time noon = Sample{kNoon}.time();
  DeviceSeries series{
      {"x", {.samples = {{kNoon + (std::int64_t{1} << 61U), 7}, {kNoon, 1}, {kNoon + 1, 2}}}}};

  ClipTo({noon - 1us, noon + 999us}, series);

  EXPECT_EQ(PointsOf(series.at("x").samples), (Points{{0, 1}}));
}

TEST(StoredBytes, WithAFlippedBitNeverUnpackToOthers) {
  const std::string stored = "600.5 W, 61 C and 1,965 MHz";
  const std::string packed = Zstd(stored);
  ASSERT_EQ(Decompress("zstd", packed, 1000), stored);
  for (std::size_t bit = 0; bit < packed.size() * 8; ++bit) {
    std::string damaged = packed;
    damaged[bit / 8] = static_cast<char>(static_cast<unsigned char>(damaged[bit / 8]) ^ (1U << bit % 8));
    EXPECT_EQ(Decompress("zstd", damaged, 1000).value_or(stored), stored) << bit;
  }
}

TEST(Chunk, GivesBackEveryBitOfAnyTimesAndValues) {
  EXPECT_TRUE(rc::check([](const std::vector<std::tuple<std::int64_t, std::uint64_t, std::uint8_t>>& drawn) {
    ChunkWriter chunk;
    std::vector<Sample> written;
    for (const auto& [time, bits, kind] : drawn) {
      const std::array values{std::bit_cast<double>(bits), static_cast<double>(bits % 100000) / 1000,
                              static_cast<double>(bits), -0.0, 0.1 + 0.2};
      chunk.Append(written.emplace_back(Sample{time, values.at(kind % values.size())}));
    }
    std::vector<Sample> read;
    RC_ASSERT(ReadChunk(chunk.bytes(), read));
    RC_ASSERT(std::ranges::equal(read, written, [](const Sample& a, const Sample& b) {
      return a.milliseconds == b.milliseconds &&
             std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
    }));
  }));
}

TEST(Chunk, GivesBackRepeatsBeforeAndAfterAChange) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<bool, std::uint8_t>>& drawn) {
    ChunkWriter chunk;
    Points written;
    Sample sample{kNoon, 0};
    for (const auto& [changes, chance] : drawn) {
      sample = {sample.milliseconds + (chance % 8 == 0 ? 14999 : 15000),
                sample.value + (changes && chance % 2 == 0 ? 1 : 0)};
      chunk.Append(sample);
      written.emplace_back(sample.milliseconds - kNoon, sample.value);
    }
    std::vector<Sample> read;
    RC_ASSERT(ReadChunk(chunk.bytes(), read));
    RC_ASSERT(PointsOf(read) == written);
  }));
}

TEST(ByteChains, KeepStringsThatGrowInTurnApart) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, std::string>>& pieces) {
    ByteChains chains;
    std::array<std::pair<ByteChains::Chain, std::string>, 3> all;
    for (const auto& [which, piece] : pieces) {
      auto& [chain, written] = all.at(which % all.size());
      chains.Append(piece, chain);
      written += piece;
    }
    std::string read = "stale";
    for (const auto& [chain, written] : all) {
      chains.CopyTo(chain, read);
      RC_ASSERT(read == written);
    }
  }));
}

TEST(SampleFrame, GivesBackEveryBitOfItsKeysAndRows) {
  using Row = std::tuple<std::uint64_t, std::int64_t, std::uint64_t>;
  EXPECT_TRUE(rc::check([](const std::vector<std::tuple<std::uint32_t, std::int64_t, std::uint64_t>>& drawn,
                           const std::string& key) {
    std::vector<SampleRow> rows;
    std::vector<Row> written;
    for (const auto& [id, time, bits] : drawn) {
      const std::array values{std::bit_cast<double>(bits), static_cast<double>(bits),
                              static_cast<double>(bits % 100), -0.0, -3.0};
      rows.push_back({SeriesId{id}, {time % 2 == 0 ? time : kNoon, values.at(id % values.size())}});
      written.emplace_back(id, rows.back().sample.milliseconds,
                           std::bit_cast<std::uint64_t>(rows.back().sample.value));
    }
    SampleFrameWriter writer;
    writer.AddKey(SeriesId{7}, "node01", key);
    writer.Finish(rows);
    std::vector<std::string> keys;
    std::vector<Row> read;
    const SampleFrameVisitor visit{[&](std::uint64_t id, std::string_view device, std::string_view own) {
                                     keys.push_back(fmt::format("{} {} {}", id, device, own));
                                   },
                                   [&](std::uint64_t id, Sample sample) {
                                     read.emplace_back(id, sample.milliseconds,
                                                       std::bit_cast<std::uint64_t>(sample.value));
                                   }};
    ReadSampleFrame(writer.frame(), WriteLog::kVersion, visit);
    ReadSampleFrame(writer.keys(), WriteLog::kVersion, visit);
    RC_ASSERT(read == written);
    RC_ASSERT(keys == std::vector(2, "7 node01 " + key));
  }));
}

TEST(Chunk, TakesAByteForASmallChangeAtAnEvenInterval) {
  ChunkWriter chunk;
  for (int i = 0; i < 1000; ++i) chunk.Append({kNoon + std::int64_t{15000} * i, (4600 + i % 7) / 10.0});

  EXPECT_LT(chunk.bytes().size(), 1030);
}

class Samples : public CommandLine {
 protected:
  std::vector<std::string> Reopen() {
    store_.emplace(folder_, false);
    return store_->Open().value();
  }
  void Write(const Points& points, std::string_view key = "a") {
    const SeriesId id = store_->Find(key) ? *store_->Find(key) : store_->Add(key, "node01");
    std::vector<SampleRow> rows;
    for (const auto& [time, value] : points) rows.push_back({id, {kNoon + time, value}});
    ASSERT_TRUE(store_->Append(rows));
  }
  StoredSeries Stored(const std::string& key = "a") { return store_->Read("node01", {}).value()[key]; }
  std::string LogFile() const { return "log/" + NamesIn(folder_ + "/log").front(); }

  std::optional<SampleStore> store_;
};

TEST_F(Samples, ComeBackInOrderAndTheFirstOfTwoAtOneTimeStays) {
  Reopen();
  Write({{30, 3}, {10, 1}});
  ASSERT_TRUE(store_->Seal());
  Write({{20, 2}, {10, 9}, {20, 9}, {-kDay, 0.5}});
  const Points expected{{-kDay, 0.5}, {10, 1}, {20, 2}, {30, 3}};

  EXPECT_EQ(PointsOf(Stored().samples), expected);
  Reopen();
  EXPECT_EQ(PointsOf(Stored().samples), expected);
  ASSERT_TRUE(store_->Seal());
  EXPECT_EQ(PointsOf(Stored().samples), expected);
  EXPECT_THAT(NamesIn(folder_ + "/samples"), IsSupersetOf({"2026-03-01.db", "2026-03-02.db"}));
}

TEST_F(Samples, AtTheEndsOfTimeComeBackFromTheLog) {
  const std::vector<std::int64_t> written{-1, INT64_MAX, INT64_MIN};
  Reopen();
  const SeriesId id = store_->Add("a", "node01");
  std::vector<SampleRow> rows;
  rows.reserve(written.size());
  for (const std::int64_t time : written) rows.push_back({id, {time, 1}});
  ASSERT_TRUE(store_->Append(rows));

  Reopen();
  std::vector<std::int64_t> read;
  store_->ForEachHot([&](SeriesId, std::string_view, std::span<const Sample> samples) {
    for (const Sample& sample : samples) read.push_back(sample.milliseconds);
  });
  EXPECT_THAT(read, ::testing::UnorderedElementsAreArray(written));
}

TEST_F(Samples, InOrderAreFoundByAnyWindowThatHoldsThemBeforeAndAfterASeal) {
  const auto within = [&](std::int64_t from, std::int64_t to) {
    const Interval window{Sample{kNoon + from}.time(), Sample{kNoon + to}.time()};
    return PointsOf(store_->Read("node01", window).value()["a"].samples);
  };
  Reopen();
  // The first are of one day, and the second cross a midnight.
  for (const Points& points : {Points{{10, 1}, {20, 1}, {30, 2}}, Points{{kDay, 1}, {2 * kDay, 3}}}) {
    Write(points);
    for (int seals = 0; seals < 2; ++seals) {
      for (const auto& point : points) EXPECT_THAT(within(point.first, point.first), ElementsAre(point));
      EXPECT_THAT(within(31, 40), IsEmpty());
      ASSERT_TRUE(store_->Seal());
    }
  }
}

TEST_F(Samples, AKeyThatDiffersInAnyByteIsAnotherSeries) {
  Reopen();
  const std::string key = KeyOf({{{"Hostname", "n1"}, {"__name__", "x"}, {"gpu", "0"}}});
  const SeriesId before = store_->Add("before", "node01");
  const SeriesId id = store_->Add(key, "node01");
  for (std::size_t at = 0; at < key.size(); ++at) {
    std::string other = key;
    ++other[at];
    ASSERT_EQ(store_->Find("before"), before);
    EXPECT_EQ(store_->Find(other), std::nullopt) << at;
    EXPECT_EQ(store_->Find(key), id);
  }
}

TEST_F(Samples, SurviveALogThatEndsAtAnyByte) {
  Reopen();
  Write({{1, 1}});
  const std::size_t acknowledged = store_->log_bytes() + std::string("walkdown.log/2\n").size();
  Write({{2, 2}});
  const std::string whole = Load(LogFile());

  for (std::size_t size = acknowledged; size < whole.size(); ++size) {
    Save(LogFile(), whole.substr(0, size));
    EXPECT_THAT(Reopen(), IsEmpty());
    EXPECT_EQ(PointsOf(Stored().samples), (Points{{1, 1}}));
  }
}

TEST_F(Samples, AreReadFromLogsOfBothVersions) {
  std::string frame;
  PutVarint(1, frame);
  PutBytes("node01", frame);
  PutBytes("a", frame);
  PutVarint(0, frame);
  PutSigned(kNoon + 1, frame);
  PutDouble(1.5, frame);
  ASSERT_TRUE(MakeFolder(folder_ + "/log") && WriteLog(folder_ + "/log", false).Append(frame));
  Save(LogFile(), "walkdown.log/1" + Load(LogFile()).substr(std::string("walkdown.log/2").size()));
  Remove(folder_ + "/log-index/0000000001.index");

  EXPECT_THAT(Reopen(), IsEmpty());
  Write({{2, 2}});
  EXPECT_THAT(Reopen(), IsEmpty());
  EXPECT_EQ(PointsOf(Stored().samples), (Points{{1, 1.5}, {2, 2}}));
}

TEST_F(Samples, LoseOnlyTheDamagedFrameAndSaySo) {
  Reopen();
  Write({{1, 1}});
  Write({{2, 2}});
  const std::size_t second_ends = Load(LogFile()).size();
  Write({{3, 3}});
  std::string bytes = Load(LogFile());
  ++bytes[second_ends - 1];
  Save(LogFile(), bytes);

  EXPECT_THAT(Reopen(), ElementsAre(HasSubstr("fail their checksum")));
  EXPECT_EQ(PointsOf(Stored().samples), (Points{{1, 1}, {3, 3}}));
  EXPECT_EQ(Load(LogFile() + ".damaged"), bytes);
}

TEST_F(Samples, OfASeriesThatEndedStayWhenItsIdIsReused) {
  Reopen();
  Write({{1, 1}});
  ASSERT_THAT(store_->Seal().value(), IsEmpty());
  const std::vector<SeriesId> forgotten = store_->Seal().value();
  Write({{2, 2}}, "b");

  EXPECT_THAT(forgotten, ElementsAre(store_->Find("b").value()));
  Reopen();
  EXPECT_EQ(PointsOf(Stored("a").samples), (Points{{1, 1}}));
  EXPECT_EQ(PointsOf(Stored("b").samples), (Points{{2, 2}}));
}

TEST_F(Samples, AreRolledUpAfterAWeekAndDroppedAfterTheRetention) {
  Reopen();
  Write({{0, 1}, {60000, 8}, {120000, 3}, {300000, 5}});
  ASSERT_TRUE(store_->Seal());
  const auto age = [&](std::int64_t days) {
    ASSERT_TRUE(store_->periods().Age(Sample{kNoon + days * kDay}.time(), {}, [] { return true; }));
  };

  age(7);
  EXPECT_EQ(Stored().samples.size(), 4);
  age(8);
  Reopen();
  EXPECT_THAT(Stored().samples, IsEmpty());
  EXPECT_EQ(PointsOf(Stored().rollups.minimum), (Points{{120000, 1}, {300000, 5}}));
  EXPECT_EQ(PointsOf(Stored().rollups.maximum), (Points{{120000, 8}, {300000, 5}}));
  EXPECT_EQ(PointsOf(Stored().rollups.mean), (Points{{120000, 4}, {300000, 5}}));
  age(401);
  EXPECT_THAT(NamesIn(folder_ + "/samples"), IsEmpty());
}

TEST_F(Samples, StayWholeWhenARollupIsInterrupted) {
  Reopen();
  Write({{0, 1}});
  ASSERT_TRUE(store_->Seal());

  ASSERT_TRUE(store_->periods().Age(Sample{kNoon + 9 * kDay}.time(), {}, [] { return false; }));

  EXPECT_EQ(Stored().samples.size(), 1);
}

using Schema = CommandLine;

TEST_F(Schema, IsMigratedStepByStepAndALaterOneIsRefused) {
  const std::array<std::string_view, 3> steps{"CREATE TABLE t (a); INSERT INTO t VALUES (7)",
                                              "ALTER TABLE t ADD b DEFAULT 1", "DROP TABLE t; not SQL"};
  const auto open = [&](std::size_t version) {
    return Database::Open(folder_ + "/x.db", std::span(steps).first(version), false);
  };

  ASSERT_TRUE(open(1));
  EXPECT_FALSE(open(3));
  EXPECT_EQ(open(2)->Integer("SELECT a + b FROM t"), 8);
  EXPECT_THAT(open(1).error().message, HasSubstr("version 2, and this walkdown knows 1"));
}

using Records = CommandLine;

TEST_F(Records, KeepEachVersionOfASlotForItsOwnTime) {
  RecordStore store;
  ASSERT_TRUE(store.Open(folder_ + "/r.db", false));
  const auto at = [](int hour) { return Time(hour * 1h); };
  const auto put = [&](int hour, const std::string& name) {
    ASSERT_TRUE(store.Put(
        {.records = {{RecordKind::kStanding, at(hour), "slot", {"node01"}, {.location = name}}}}, at(hour)));
  };
  const auto read = [&](int from, int to) {
    std::string names;
    EXPECT_TRUE(store.Read(RecordKind::kStanding, {"node01"}, {at(from), at(to)},
                           [&](Time, const Observations& said) { names += said.location; }));
    return names;
  };
  put(10, "a");
  put(11, "a");
  put(20, "b");

  EXPECT_EQ(read(1, 2), "a");
  EXPECT_EQ(read(12, 13), "a");
  EXPECT_EQ(read(1, 30), "ab");
  EXPECT_EQ(read(21, 30), "b");
  ASSERT_TRUE(store.Drop(at(100), at(100)));
  EXPECT_EQ(read(1, 200), "b");
}

}  // namespace
}  // namespace walkdown
