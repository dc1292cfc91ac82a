#include "store/periods.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/disk.h"
#include "base/text.h"
#include "store/chunk.h"
#include "store/cold_store.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

// `keys` and `samples` are compressed lists of byte strings: one key for each series, and for each its chunk,
// or in a rollup its three.
constexpr auto kMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE key_lists (hash INTEGER PRIMARY KEY, keys BLOB NOT NULL);
  CREATE TABLE chunks (device TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
                       key_list INTEGER NOT NULL, samples BLOB NOT NULL);
  CREATE INDEX chunks_by_device ON chunks (device, last))",
                                                              kPagesHaveChecksums});

constexpr Duration kDay = 24h;
constexpr std::size_t kLargestRow = std::size_t{1} << 30U;
constexpr std::size_t kMostOpenFiles = 8;

std::int64_t DayOf(Time time) {
  return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count();
}

template <typename Series>
auto ColumnsOf(Series& series, bool rolled_up) {
  auto& rollups = series.rollups;
  return rolled_up ? std::vector{&rollups.minimum, &rollups.maximum, &rollups.mean}
                   : std::vector{&series.samples};
}

// A device's rows mostly have one list of keys, which is then unpacked and looked up once.
class RowUnpacker {
 public:
  RowUnpacker(bool rolled_up, DeviceSeries& into) : rolled_up_(rolled_up), into_(into) {}

  bool Unpack(std::string_view packed_keys, std::string_view packed_chunks) {
    const Result<std::string> chunk_list = Decompress("zstd", packed_chunks, kLargestRow);
    if (!chunk_list) return false;
    if (packed_keys != packed_keys_) FindColumns(packed_keys);
    bool whole = !columns_.empty();
    Unpacker chunks(*chunk_list);
    for (std::vector<Sample>* const column : columns_)
      whole = ReadChunk(chunks.Bytes(), *column) && chunks.ok() && whole;
    return whole;
  }

 private:
  void FindColumns(std::string_view packed_keys) {
    packed_keys_ = packed_keys;
    columns_.clear();
    const std::string key_list = Decompress("zstd", packed_keys, kLargestRow).value_or("");
    for (Unpacker keys(key_list); keys.more();)
      std::ranges::copy(ColumnsOf(into_[std::string(keys.Bytes())], rolled_up_),
                        std::back_inserter(columns_));
  }

  bool rolled_up_;
  DeviceSeries& into_;
  std::string packed_keys_;
  std::vector<std::vector<Sample>*> columns_;
};

}  // namespace

void PackedSeries::Add(std::string_view key, const Interval& times) {
  span = {std::min(span.from, times.from), std::max(span.to, times.to)};
  PutBytes(key, keys);
}

bool PackedSeries::IsOfOneDay() const { return DayOf(span.from) == DayOf(span.to); }

std::string Periods::PathOf(Name name) const {
  return fmt::format("{}/{}{}.db", folder_, FormatTime("%Y-%m-%d", Time(name.day * kDay)),
                     name.rolled_up ? ".rollup" : "");
}

Result<void> Periods::Open() {
  // Reading every day would take too long. Damage in an older one is found when that is read.
  constexpr std::size_t kScannedFiles = 2;
  TRY(MakeFolder(folder_));
  std::vector<Name> names;
  for (const std::string& file : NamesIn(folder_)) {
    const std::vector<std::string_view> date = Split(Before(file, "."), '-');
    if (date.size() != 3 || !file.ends_with(".db")) continue;
    const std::optional<Time> start =
        ToTime({ParseInt(date[0]).value_or(0), ParseInt(date[1]).value_or(0), ParseInt(date[2]).value_or(0)});
    if (start) names.push_back({DayOf(*start), file.contains(".rollup")});
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    TRY(Use(names[i], i + kScannedFiles >= names.size()));
  }
  return {};
}

Result<Database*> Periods::Use(Name name, bool scan) {
  if (const auto found = periods_.find(name); found != periods_.end() && found->second.database)
    return &*found->second.database;
  auto open = static_cast<std::size_t>(
      std::ranges::count_if(periods_, [](const auto& one) { return one.second.database.has_value(); }));
  for (auto& [oldest, period] : periods_) {
    if (open < kMostOpenFiles || !period.database || period.writing) continue;
    period.database.reset();
    --open;
  }
  TRY_ASSIGN(Database database,
             Database::Open(PathOf(name), kMigrations, fsync_, {.condition = &condition_, .scan = scan}));
  return &periods_[name].database.emplace(std::move(database));
}

Result<void> Periods::Write(Name name, const std::string& device, const DeviceSeries& series) {
  PackedSeries packed;
  for (const auto& [key, stored] : series) {
    const auto columns = ColumnsOf(stored, name.rolled_up);
    const auto of_day = [&](const std::vector<Sample>& column) {
      return std::ranges::equal_range(column, name.day, {}, [](const Sample& s) { return DayOf(s.time()); });
    };
    const auto times = of_day(*columns.front());
    if (times.empty()) continue;
    packed.Add(key, {times.front().time(), times.back().time()});
    for (const std::vector<Sample>* const column : columns) {
      ChunkWriter chunk;
      for (const Sample& sample : of_day(*column)) chunk.Append(sample);
      packed.AddChunk(chunk.bytes());
    }
  }
  return Insert(name, device, packed);
}

Result<void> Periods::Add(const std::string& device, const PackedSeries& packed) {
  return Insert({DayOf(packed.span.from)}, device, packed);
}

Result<void> Periods::Insert(Name name, const std::string& device, const PackedSeries& packed) {
  const auto& [keys, chunks, span] = packed;
  const auto hash = static_cast<std::int64_t>(XXH3_64bits(keys.data(), keys.size()));
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(Database* const database, Use(name));
  Result<void> done = std::exchange(periods_[name].writing, true) ? Result<void>() : database->Run("BEGIN");
  // A list that is damaged is written again, which also brings back the earlier rows that use it.
  bool listed = false;
  if (done)
    done = database->Run("SELECT keys FROM key_lists WHERE hash = ?", {hash}, [&](const Row& row) {
      listed = Decompress("zstd", row.Bytes(0), kLargestRow) == packed.keys;
    });
  if (done && !listed)
    done = database->Run("INSERT OR REPLACE INTO key_lists VALUES (?, ?)", {hash, Blob{Zstd(keys)}});
  if (!done) return done;
  return database->Run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)",
                       {device, span.from, span.to, hash, Blob{Zstd(chunks)}});
}

Result<void> Periods::Add(const std::string& device, const DeviceSeries& series) {
  std::set<std::int64_t> days;
  for (const auto& [key, stored] : series) {
    for (auto at = stored.samples.begin(); at != stored.samples.end();) {
      const Time next((*days.insert(DayOf(at->time())).first + 1) * kDay);
      at = std::ranges::lower_bound(at, stored.samples.end(), next, {}, &Sample::time);
    }
  }
  for (const std::int64_t day : days) {
    TRY(Write({day}, device, series));
  }
  return {};
}

Result<void> Periods::Commit() {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, period] : periods_) {
    if (!period.writing) continue;
    TRY(period.database->Run("COMMIT"));
    period.writing = false;
  }
  return {};
}

void Periods::Abandon() {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, period] : periods_) {
    if (!std::exchange(period.writing, false)) continue;
    // Damage may be why the write failed.
    std::ignore = period.database->Run("ROLLBACK");
    std::ignore = period.database->Tend();
    period.database.reset();
  }
}

Result<void> Periods::ReadOne(Name name, const std::string& device, const Interval& window,
                              DeviceSeries& into) {
  TRY_ASSIGN(Database* const database, Use(name));
  RowUnpacker rows(name.rolled_up, into);
  const auto unpack = [&](const Row& row) {
    if (rows.Unpack(row.Bytes(0), row.Bytes(1))) return;
    condition_.Report(fmt::format("{}: the samples of {} from {} are damaged, and are skipped", PathOf(name),
                                  Excerpt(device), Rfc3339(row.Moment(2))));
  };
  const auto read = [&] {
    return database->Run(
        "SELECT keys, samples, first FROM chunks LEFT JOIN key_lists ON key_list = hash "
        "WHERE device = ? AND last >= ? AND first <= ? ORDER BY chunks.rowid",
        {device, window.from, window.to}, unpack);
  };
  // A row that is added twice does no harm.
  Result<void> done = read();
  return !done && !periods_[name].writing && database->Tend() ? read() : done;
}

Result<void> Periods::Read(const std::string& device, const Interval& window, DeviceSeries& into) {
  const std::scoped_lock lock(mutex_);
  for (auto at = periods_.lower_bound({DayOf(window.from)});
       at != periods_.end() && at->first.day <= DayOf(window.to); ++at) {
    TRY(ReadOne(at->first, device, window, into));
  }
  return {};
}

Result<std::optional<std::vector<std::string>>> Periods::ForEachDevice(
    Name name, const std::function<bool()>& go_on,
    const std::function<Result<void>(const std::string&, DeviceSeries&)>& visit) {
  std::vector<std::string> devices;
  std::unique_lock lock(mutex_);
  const Result<Database*> database = Use(name);
  Result<void> done = IfOk(database, [&] {
    return (*database)->Run("SELECT DISTINCT device FROM chunks", {},
                            [&](const Row& row) { devices.push_back(row.Text(0)); });
  });
  // The next try then finds it mended.
  if (database && !done) std::ignore = (*database)->Tend();
  lock.unlock();
  for (auto device = devices.begin(); done && device != devices.end(); ++device) {
    if (!go_on()) return std::nullopt;
    DeviceSeries series;
    lock.lock();
    done = ReadOne(name, *device, {}, series);
    lock.unlock();
    if (done) done = visit(*device, series);
  }
  TRY(done);
  return devices;
}

Result<void> Periods::RollUp(Name name, Duration interval, const std::function<bool()>& go_on) {
  const auto all = ForEachDevice(name, go_on, [&](const std::string& device, DeviceSeries& series) {
    for (auto& [key, stored] : series) {
      Settle(stored.samples);
      stored = {.rollups = RolledUp(stored.samples, interval)};
    }
    return Write({name.day, true}, device, series);
  });
  Result<void> done = StatusOf(all);
  if (done && *all) done = Commit();
  Abandon();
  if (done && *all) Drop(name);
  return done;
}

Result<void> Periods::Retire(ColdStore& cold, const std::function<bool()>& go_on) {
  for (const Name name : Names()) {
    if (!name.rolled_up) continue;
    const Time day(name.day * kDay);
    TRY_ASSIGN(const auto all,
               ForEachDevice(name, go_on, std::bind_front(&ColdStore::AddRollups, &cold, day)));
    const std::optional<std::vector<std::string>>& devices = all;
    if (!devices) break;
    TRY(cold.CloseDay(day, *devices));
    Drop(name);
  }
  return {};
}

std::vector<Periods::Name> Periods::Names() {
  std::vector<Name> names;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, period] : periods_) names.push_back(name);
  return names;
}

void Periods::Drop(Name name) {
  const std::scoped_lock lock(mutex_);
  periods_.erase(name);
  for (const char* const suffix : {"-shm", "-wal", ""}) Remove(PathOf(name) + suffix);
}

Result<void> Periods::Age(Time now, const Retention& retention, const std::function<bool()>& go_on) {
  for (const Name name : Names()) {
    if (name.day < DayOf(now - std::max(retention.rollups, retention.full_resolution))) {
      Drop(name);
    } else if (!name.rolled_up && name.day < DayOf(now - retention.full_resolution)) {
      TRY(RollUp(name, retention.rollup_interval, go_on));
    }
  }
  return {};
}

std::optional<Interval> Periods::WholeDays() {
  std::optional<Interval> days;
  for (const Name name : Names()) {
    if (!name.rolled_up) days = Including(days, Time(name.day * kDay));
  }
  return days;
}

std::optional<Periods::Dropped> Periods::DropOldest(Time now) {
  std::unique_lock lock(mutex_);
  if (periods_.empty() || periods_.begin()->first.day >= DayOf(now)) return std::nullopt;
  const Name oldest = periods_.begin()->first;
  lock.unlock();
  Drop(oldest);
  return Dropped{PathOf(oldest), Time((oldest.day + 1) * kDay)};
}

}  // namespace walkdown::inline store
