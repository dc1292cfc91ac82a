// Every string is a bytea, since a log or a label may hold bytes that PostgreSQL's text refuses.
#include <fmt/format.h>
#include <libpq-fe.h>

#include <array>
#include <map>
#include <vector>

#include "base/text.h"
#include "store/database.h"

namespace walkdown::inline store {
namespace {

constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;

using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// No statement of ours has any of these inside a literal.
std::string ForPostgres(std::string_view sql) {
  constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"BEGIN IMMEDIATE", "BEGIN"}, {" INDEXED BY records_by_slot", ""}, {"?", "$"}});
  std::string spelt(sql);
  for (const auto& [theirs, ours] : kSpellings) {
    for (std::size_t at = spelt.find(theirs); at != std::string::npos; at = spelt.find(theirs, at))
      spelt.replace(at, theirs.size(), ours);
  }
  int number = 0;
  for (std::size_t at = spelt.find('$'); at != std::string::npos; at = spelt.find('$', at + 1)) {
    if (!IsDigit(spelt[at + 1])) spelt.insert(at + 1, std::to_string(++number));
  }
  return spelt;
}

class PostgresRow : public Row {
 public:
  PostgresRow(const PGresult* answer, int row) : answer_(answer), row_(row) {}

  std::int64_t Integer(int column) const override {
    const std::string_view bytes = Bytes(column);
    std::uint64_t value =
        !bytes.empty() && (static_cast<unsigned char>(bytes.front()) >> 7U) != 0 ? ~0ULL : 0;
    for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(value);
  }
  std::string_view Bytes(int column) const override {
    return {PQgetvalue(answer_, row_, column), static_cast<std::size_t>(PQgetlength(answer_, row_, column))};
  }

 private:
  const PGresult* answer_;
  int row_;
};

// The arguments of one statement, in the binary format.
struct Parameters {
  explicit Parameters(std::span<const Argument> arguments) : numbers(arguments.size()) {
    for (const Argument& argument : arguments) {
      if (const auto* const text = std::get_if<std::string_view>(&argument)) {
        Add(kBytea, *text);
      } else if (const auto* const blob = std::get_if<Blob>(&argument)) {
        Add(kBytea, blob->bytes);
      } else {
        const auto* const time = std::get_if<Time>(&argument);
        std::int64_t& number = numbers[types.size()];
        number = static_cast<std::int64_t>(htobe64(static_cast<std::uint64_t>(
            time == nullptr ? std::get<std::int64_t>(argument) : time->time_since_epoch().count())));
        Add(kBigint, {reinterpret_cast<const char*>(&number), sizeof number});
      }
    }
  }

  void Add(Oid type, std::string_view bytes) {
    types.push_back(type);
    // A null pointer is NULL.
    values.push_back(bytes.empty() ? "" : bytes.begin());
    lengths.push_back(static_cast<int>(bytes.size()));
    formats.push_back(1);
  }

  std::vector<std::int64_t> numbers;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

class Postgres : public SqlEngine {
 public:
  explicit Postgres(PostgresPlace place) : place_(std::move(place)) {}

  Result<void> Run(std::string_view sql, std::span<const Argument> arguments,
                   const RowVisitor& visit) override {
    const bool begins = sql.starts_with("BEGIN");
    const bool was_connected = IsConnected();
    Result<Answer> answer = Execute(sql, arguments);
    // A restart of the database shows only at the next statement. These two are safe to repeat.
    if (!answer && was_connected && !IsConnected() && !in_transaction_ &&
        (begins || sql.starts_with("SELECT")))
      answer = Execute(sql, arguments);
    if (begins || sql == "COMMIT" || sql == "ROLLBACK") in_transaction_ = begins && answer;
    TRY(answer);
    for (int row = 0; visit && row < PQntuples(answer->get()); ++row) visit(PostgresRow(answer->get(), row));
    return {};
  }

  // Autovacuum does.
  Result<void> Shrink() override { return {}; }

  Result<void> Script(const std::string& sql) {
    TRY(Checked(PQexec(connection_.get(), sql.c_str())));
    return {};
  }

 private:
  bool IsConnected() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

  // Only its first line, without libpq's advice.
  static std::unexpected<Error> Trouble(ErrorKind kind, std::string_view message) {
    return Failure(kind, Excerpt(Before(message, "\n"), 300), "PostgreSQL");
  }

  Result<Answer> Checked(PGresult* result) const {
    Answer answer(result, PQclear);
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return answer;
    // Class 54 is a limit of the program, such as the length of a key in an index.
    const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const bool too_large = state != nullptr && std::string_view(state).starts_with("54");
    return Trouble(too_large ? ErrorKind::kTooLarge : ErrorKind::kUnavailable,
                   PQerrorMessage(connection_.get()));
  }

  Result<void> Reconnect() {
    // What the user's own string sets wins over those before it.
    constexpr std::array<const char*, 6> kKeys{"connect_timeout", "tcp_user_timeout",
                                               "keepalives_idle", "fallback_application_name",
                                               "dbname",          nullptr};
    const std::array<const char*, 6> values{"5",    "10000", "5", "walkdown", place_.connection.c_str(),
                                            nullptr};
    prepared_.clear();
    connection_.reset(PQconnectdbParams(kKeys.data(), values.data(), 1));
    if (!IsConnected()) return Trouble(ErrorKind::kUnavailable, PQerrorMessage(connection_.get()));
    // A server that froze inside a transaction must not hold up the others.
    Result<void> ready = Script(
        fmt::format(R"(SET search_path = "{}"; SET client_min_messages = error; SET lock_timeout = '10s'; )"
                    "SET idle_in_transaction_session_timeout = '5s'; SET default_transaction_isolation = "
                    "'read committed'",
                    place_.schema));
    if (!ready) connection_.reset();
    return ready;
  }

  Result<Answer> Execute(std::string_view sql, std::span<const Argument> arguments) {
    if (!IsConnected()) {
      if (in_transaction_) return Trouble(ErrorKind::kUnavailable, "the connection was lost");
      TRY(Reconnect());
    }
    const Parameters parameters(arguments);
    const int count = static_cast<int>(arguments.size());
    // An aborted transaction prepares nothing.
    if (sql == "ROLLBACK") return Checked(PQexec(connection_.get(), "ROLLBACK"));
    auto known = prepared_.find(sql);
    if (known == prepared_.end()) {
      const std::string name = fmt::format("s{}", prepared_.size());
      TRY(Checked(PQprepare(connection_.get(), name.c_str(), ForPostgres(sql).c_str(), count,
                            parameters.types.data())));
      known = prepared_.emplace(sql, name).first;
    }
    return Checked(PQexecPrepared(connection_.get(), known->second.c_str(), count, parameters.values.data(),
                                  parameters.lengths.data(), parameters.formats.data(), 1));
  }

  PostgresPlace place_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::map<std::string_view, std::string> prepared_;
  bool in_transaction_ = false;
};

}  // namespace

Result<Database> Database::Connect(const PostgresPlace& place, std::span<const std::string_view> migrations) {
  auto owned = std::make_unique<Postgres>(place);
  Postgres& engine = *owned;
  Database database(std::move(owned));
  TRY(database.Transaction([&] {
    // Servers that start together take turns. The number is "walk".
    Result<void> done = engine.Script(fmt::format(
        R"(SELECT pg_advisory_xact_lock(2002873451); DO $$ BEGIN IF to_regnamespace('"{0}"') IS NULL THEN )"
        R"(CREATE SCHEMA "{0}"; END IF; END $$; CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL))",
        place.schema));
    if (!done) return done;
    const Result<std::int64_t> version = database.Integer("SELECT max(version) FROM migrations");
    done = CheckVersion(version, migrations.size(), "PostgreSQL's " + place.schema);
    for (auto next = static_cast<std::size_t>(version.value_or(0)); done && next < migrations.size(); ++next)
      done = engine.Script(fmt::format("{}; INSERT INTO migrations VALUES ({})", migrations[next], next + 1));
    return done;
  }));
  return database;
}

}  // namespace walkdown::inline store
