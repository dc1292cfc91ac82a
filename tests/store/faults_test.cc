// A server's stores under damage, a full disk, a wrong clock and kill -9.
#include <sys/resource.h>

#include <csignal>

#include "base/text.h"
#include "live/monitor.h"
#include "sim/random.h"
#include "support/command_line.h"

namespace walkdown {
namespace {

using Numbers = std::set<int>;
constexpr int kGpus = 5;

// While it lives, no file grows beyond the size.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::ignore = std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

// Each write has a number: five samples, a log line or a document.
class Faults : public CommandLine {
 protected:
  void TearDown() override {
    monitor_.reset();
    CommandLine::TearDown();
  }

  void Open() {
    logged_.clear();
    Result<std::unique_ptr<Monitor>> opened = Monitor::Open(
        {.data = folder_ + "/data", .store = {.fsync = false}},
        [this](const std::string& line) { logged_.push_back(line); }, [this] { return now_ + wrong_by_; },
        [this] { return now_; });
    ASSERT_TRUE(opened) << ToString(opened.error());
    monitor_ = std::move(*opened);
  }
  // Leaves the files as they are at this moment, with their WALs.
  void Kill() {
    fs::copy(folder_ + "/data", folder_ + "/killed", fs::copy_options::recursive);
    monitor_.reset();
    fs::remove_all(folder_ + "/data");
    fs::rename(folder_ + "/killed", folder_ + "/data");
  }
  void Pass(Duration length) {
    now_ += length;
    monitor_->Maintain(monitor_->stores.clock.Now(), [] { return true; });
  }

  bool WriteSamples(int number) {
    SampleBatch batch;
    for (int gpu = 0; gpu < kGpus; ++gpu)
      batch.Add(
          KeyOf({{{"__name__", "DCGM_FI_DEV_GPU_TEMP"}, {"Hostname", "n1"}, {"gpu", std::to_string(gpu)}}}),
          std::array{Sample{Milliseconds(began_) + number, 1.0 * number}});
    return monitor_->samples.Write(batch, now_).has_value();
  }
  bool WriteLine(int number) {
    // Random, so that a few dozen fill several pages.
    const StoredLog log{.path = std::to_string(number), .time = now_, .text = RandomName(300) + "\n"};
    return monitor_->stores.records.Put({.logs = {log}}, now_).has_value();
  }
  bool WriteDocument(int number) {
    return monitor_->stores.state.Put({"test", std::to_string(number), "", number, "{}"}).has_value();
  }

  Numbers Samples() {
    std::map<int, int> counts;
    const DeviceSeries all = monitor_->stores.ReadSamples("n1", {}).value();
    for (const auto& [key, stored] : all) {
      for (const Sample& sample : stored.samples) {
        EXPECT_EQ(sample.value, static_cast<double>(sample.milliseconds - Milliseconds(began_)));
        ++counts[static_cast<int>(sample.value)];
      }
    }
    Numbers whole;
    for (const auto& [number, count] : counts) {
      if (count == kGpus) whole.insert(number);
    }
    return whole;
  }
  Numbers Lines() {
    Numbers found;
    const std::vector<StoredLog> logs = monitor_->stores.records.Logs({.limit = 10000}).value();
    for (const StoredLog& log : logs) {
      if (log.text.size() == 601) found.insert(std::stoi(log.path));
    }
    return found;
  }
  Numbers Documents() {
    Numbers found;
    const std::vector<Document> documents = monitor_->stores.state.List({"test"}).value();
    for (const Document& document : documents) found.insert(std::stoi(document.key));
    return found;
  }

  void Change(const std::string& file, const std::function<void(std::string&)>& change) {
    std::string bytes = Load("data/" + file);
    change(bytes);
    Save("data/" + file, bytes);
  }
  void Flip(const std::string& file, std::size_t bit) {
    Change(file, [&](std::string& bytes) {
      bytes.at(bit / 8) = static_cast<char>(static_cast<unsigned char>(bytes.at(bit / 8)) ^ (1U << bit % 8));
    });
  }
  void Fill(int writes) {
    Open();
    for (int number = 0; number < writes; ++number)
      ASSERT_TRUE(WriteSamples(number) && WriteLine(number) && WriteDocument(number));
  }

  static constexpr const char* kLog = "log/0000000001.log";
  const Time began_ = At("2026-03-02T12:00:00Z");
  Time now_ = began_;
  Duration wrong_by_{};
  std::vector<std::string> logged_;
  std::unique_ptr<Monitor> monitor_;
};

TEST_F(Faults, ABitInTheLogsFirstFrameLosesOnlyItsSamples) {
  Fill(40);
  Kill();
  Flip(kLog, std::size_t{8} * 60);
  Open();

  EXPECT_EQ(Samples().size() * kGpus, 195);
  EXPECT_THAT(logged_, ElementsAre(HasSubstr("0000000001.log.damaged")));
}

TEST_F(Faults, ABitInTheLogsVersionLosesNothingAndANewerLogIsRefused) {
  Fill(3);
  Kill();
  Flip(kLog, std::size_t{8} * 13 + 1);
  Open();
  EXPECT_EQ(Samples().size(), 3);
  EXPECT_THAT(logged_, ElementsAre(HasSubstr("its header is damaged")));

  Kill();
  fs::remove_all(folder_ + "/data/log-index");
  EXPECT_THAT(SampleStore(folder_ + "/data", false).Open().error().message, HasSubstr("newer walkdown"));
}

TEST_F(Faults, AZeroedEndOfTheLogIsReportedAlsoWithoutItsIndex) {
  Fill(100);
  Kill();
  Change(kLog, [](std::string& bytes) { bytes.replace(bytes.size() - 3000, 3000, 3000, '\0'); });
  fs::remove_all(folder_ + "/data/log-index");
  Open();

  EXPECT_THAT(logged_, ElementsAre(HasSubstr("fail their checksum")));
  EXPECT_EQ(Load(fmt::format("data/{}.damaged", kLog)), Load(fmt::format("data/{}", kLog)));
  EXPECT_EQ(monitor_->damage_found, 1);
}

TEST_F(Faults, ALogThatIsCutBetweenTwoFramesOrGoneIsReported) {
  Fill(2);
  const std::size_t size = Load(fmt::format("data/{}", kLog)).size();
  ASSERT_TRUE(WriteSamples(2));
  Kill();
  Change(kLog, [&](std::string& bytes) { bytes.resize(size); });
  Open();
  EXPECT_THAT(logged_, ElementsAre(HasSubstr("bytes are missing")));

  Kill();
  fs::remove(folder_ + "/data/" + kLog);
  Open();
  EXPECT_THAT(logged_, ElementsAre(HasSubstr("bytes are missing")));
}

TEST_F(Faults, AnyDatabaseThatIsEmptyOrGarbageIsReportedKeptAndReplaced) {
  for (const char* const file : {"state.db", "records.db", "remediation.db", "samples/2026-03-02.db"}) {
    for (const std::string& content : {std::string(), std::string("S"), std::string(20000, 'x')}) {
      SCOPED_TRACE(fmt::format("{} of {} bytes", file, content.size()));
      Fill(3);
      ASSERT_TRUE(monitor_->samples.Seal());
      monitor_.reset();
      Save(fmt::format("data/{}", file), content);
      Open();

      EXPECT_THAT(logged_, ElementsAre(HasSubstr(fmt::format("{}: it is damaged", file))));
      EXPECT_TRUE(fs::exists(fmt::format("{}/data/{}.damaged", folder_, file)));
      EXPECT_EQ(Load(fmt::format("data/{}.damaged", file)), content);
      EXPECT_TRUE(WriteSamples(9) && WriteLine(9) && WriteDocument(9) && monitor_->samples.Seal());
      monitor_.reset();
      fs::remove_all(folder_ + "/data");
    }
  }
}

TEST_F(Faults, AZeroedPageLosesOnlyItsOwnRows) {
  Fill(100);
  monitor_.reset();
  Change("records.db",
         [&](std::string& bytes) { bytes.replace(bytes.size() / 4096 * 3 / 4 * 4096, 4096, 4096, '\0'); });
  Open();

  EXPECT_THAT(logged_, ElementsAre(HasSubstr("records.db.damaged")));
  EXPECT_THAT(Lines().size(), AllOf(::testing::Ge(88), ::testing::Lt(100)));
  EXPECT_THAT(Lines(), IsSupersetOf({0, 99}));
}

TEST_F(Faults, DamageThatIsMetWhileRunningMakesTheServerUnhealthyUntilItIsMended) {
  Fill(20);
  Pass(5s);
  // Another connection's write makes this one read the file again.
  RecordStore other;
  ASSERT_TRUE(other.Open(folder_ + "/data/records.db", false) && other.Put({.logs = {{.path = "0"}}}, now_) &&
              other.Tend());
  Change("records.db", [](std::string& bytes) { std::ranges::fill(bytes, 'x'); });

  EXPECT_FALSE(WriteLine(20));
  EXPECT_FALSE(monitor_->stores.Health());
  Pass(5s);
  EXPECT_TRUE(monitor_->stores.Health());
  EXPECT_TRUE(WriteLine(20));
  EXPECT_THAT(logged_, Contains(HasSubstr("records.db.damaged")));
}

TEST_F(Faults, AFullDiskIsUnhealthyUntilThereIsRoomThoughNoMoreWritesCome) {
  Fill(3);
  std::optional<FullDisk> full(std::in_place, 100);
  const bool written = WriteSamples(3);
  Pass(5s);
  const Result<void> health = monitor_->stores.Health();
  full.reset();
  Pass(5s);

  EXPECT_FALSE(written);
  EXPECT_FALSE(health);
  EXPECT_TRUE(monitor_->stores.Health());
}

TEST_F(Faults, NoFileIsOpenToOtherUsersAndThoseOfEarlierReleasesAreClosed) {
  const auto open_to_others = [&] {
    std::vector<std::string> paths;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_ + "/data")) {
      if ((entry.status().permissions() & (fs::perms::group_all | fs::perms::others_all)) != fs::perms::none)
        paths.push_back(fs::relative(entry.path(), folder_ + "/data"));
    }
    return paths;
  };
  fs::create_directory(folder_ + "/data");
  fs::permissions(folder_ + "/data", fs::perms(0755));
  Fill(1);
  ASSERT_TRUE(monitor_->samples.Seal() && WriteSamples(1) &&
              monitor_->stores.PutFile("runs/r/output.log", "x", now_));
  EXPECT_THAT(open_to_others(), IsEmpty());

  Kill();
  Save("data/notes.txt", "");
  Save("data/remediation/1/ticket.md", "");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_ + "/data"))
    fs::permissions(entry.path(), fs::perms::others_read, fs::perm_options::add);
  Open();
  EXPECT_THAT(open_to_others(), ElementsAre("notes.txt"));
}

class SeededFaults : public Faults, public ::testing::WithParamInterface<int> {
 protected:
  struct Written {
    Numbers samples;
    Numbers lines;
    Numbers documents;
  };

  // Returns whether all were acknowledged.
  bool WriteEach() {
    const int number = ++number_;
    const std::array taken{WriteSamples(number), WriteLine(number), WriteDocument(number)};
    logged_samples_.insert(number);
    lines_in_wal_.insert(number);
    if (taken[0]) held_.samples.insert(number);
    if (taken[1]) held_.lines.insert(number);
    if (taken[2]) held_.documents.insert(number);
    return std::ranges::count(taken, false) == 0;
  }
  void Seal() {
    if (monitor_->samples.Seal()) logged_samples_.clear();
  }
  void Live() {
    for (int steps = random_.Below(12); steps >= 0; --steps) {
      const int choice = random_.Below(10);
      if (choice == 0) Seal();
      if (choice == 1) {
        Pass(5s);
        lines_in_wal_.clear();
      }
      EXPECT_TRUE(WriteEach());
    }
  }
  std::string AnyFile() {
    std::vector<std::string> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_ + "/data")) {
      const std::string file = fs::relative(entry.path(), folder_ + "/data");
      if (entry.is_regular_file() && entry.file_size() > 0 && !file.ends_with(".damaged"))
        files.push_back(file);
    }
    std::ranges::sort(files);
    return files.at(static_cast<std::size_t>(random_.Below(static_cast<int>(files.size()))));
  }

  // Of the samples that may be lost, at most `most_samples` are. Returns whether anything is.
  bool ExpectOnlyLost(const Written& may, std::size_t most_samples) {
    Written found{Samples(), Lines(), Documents()};
    bool any = false;
    for (const auto kind : {&Written::samples, &Written::lines, &Written::documents}) {
      Numbers lost;
      std::ranges::set_difference(held_.*kind, found.*kind, std::inserter(lost, lost.end()));
      EXPECT_THAT(lost, ::testing::IsSubsetOf(may.*kind));
      EXPECT_LE(kind == &Written::samples ? lost.size() : 0, most_samples);
      any = any || !lost.empty();
    }
    held_ = std::move(found);
    return any;
  }

  void Damage(bool cut) {
    // A frame has at least this many bytes.
    constexpr std::size_t kFrame = 20 + std::size_t{kGpus} * 2;
    Kill();
    const std::string file = AnyFile();
    const std::size_t size = Load("data/" + file).size();
    const auto bit = static_cast<std::size_t>(random_.Below(static_cast<int>(8 * size)));
    SCOPED_TRACE(fmt::format("{} {} at bit {} of {} bytes", cut ? "cut" : "flip", file, bit, size));
    if (cut) Change(file, [&](std::string& bytes) { bytes.resize(bit / 8); });
    if (!cut) Flip(file, bit);
    Written may;
    std::size_t most = SIZE_MAX;
    if (file.ends_with(".log")) {
      may.samples = logged_samples_;
      most = cut ? (size - bit / 8) / kFrame + 1 : 1;
    }
    if (file == "records.db-wal") may.lines = lines_in_wal_;
    if (cut && file == "records.db") may.lines = held_.lines;
    if (cut && file == "state.db") may.documents = held_.documents;
    if (cut && file.starts_with("samples/") && file.ends_with(".db")) may.samples = held_.samples;
    ASSERT_NO_FATAL_FAILURE(Open());
    const bool lost = ExpectOnlyLost(may, most);
    if (lost || (file.ends_with(".log") && !cut)) {
      EXPECT_THAT(logged_, Contains(AllOf(HasSubstr(FileName(file)), HasSubstr(".damaged"))));
    }
    // The same frame is not damaged twice, in the log and in its index.
    Seal();
  }

  void FillTheDisk() {
    std::optional<FullDisk> full(std::in_place,
                                 random_.Below(2) == 0 ? random_.Below(2000) : random_.Below(100000));
    if (random_.Below(2) == 0) Seal();
    const bool written = WriteEach();
    const bool healthy = monitor_->stores.Health().has_value();
    if (random_.Below(2) == 0) Pass(5s);
    full.reset();
    EXPECT_EQ(healthy, written);
    if (random_.Below(2) == 0) Restart();
    Pass(5s);
    EXPECT_TRUE(monitor_->stores.Health());
    ExpectOnlyLost({}, 0);
  }

  void StepTheClock() {
    wrong_by_ =
        std::array<Duration, 3>{std::chrono::days(730), std::chrono::days(10), -std::chrono::days(730)}.at(
            static_cast<std::size_t>(random_.Below(3)));
    logged_.clear();
    if (random_.Below(2) == 0) Restart();
    for (int i = 0; i < 4; ++i) Pass(random_.Below(2) == 0 ? Duration(2s) : 40min);
    wrong_by_ = 0s;
    for (int i = 0; i < 2; ++i) Pass(1min);
    EXPECT_THAT(logged_, Contains(HasSubstr("the clock jumped")));
    ExpectOnlyLost({}, 0);
  }

  void Restart() {
    Kill();
    Open();
    EXPECT_EQ(monitor_->damage_found, 0) << ::testing::PrintToString(logged_);
  }

  Random random_{static_cast<std::uint64_t>(GetParam()), 1};
  int number_ = 0;
  Written held_;
  Numbers logged_samples_;
  Numbers lines_in_wal_;
};

TEST_P(SeededFaults, LoseNoMoreThanWhatWasDamagedAndSaySo) {
  Open();
  for (int round = 0; round < 12 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Live();
    switch (random_.Below(7)) {
      case 0: FillTheDisk(); break;
      case 1: StepTheClock(); break;
      case 2:
        Restart();
        ExpectOnlyLost({}, 0);
        break;
      default: Damage(random_.Below(2) == 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SeededFaults, ::testing::Range(0, 40));

}  // namespace
}  // namespace walkdown
