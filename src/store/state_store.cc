#include "store/state_store.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace walkdown::inline store {
namespace {

constexpr auto kStateMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE documents (kind TEXT NOT NULL, key TEXT NOT NULL, grouping TEXT NOT NULL, rank INTEGER NOT NULL,
                          body TEXT NOT NULL, PRIMARY KEY (kind, key));
  CREATE INDEX documents_by_rank ON documents (kind, rank, grouping))",
                                                                   kPagesHaveChecksums});

constexpr auto kSharedStateMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE documents (kind BYTEA NOT NULL, key BYTEA NOT NULL, grouping BYTEA NOT NULL, rank BIGINT NOT NULL,
                          body BYTEA NOT NULL, PRIMARY KEY (kind, key));
  CREATE INDEX documents_by_rank ON documents (kind, rank))"});

// For LIKE, which both engines have.
std::string LikePattern(std::string_view pattern) {
  std::string like;
  for (const char c : pattern.empty() ? "*" : pattern) {
    if (c == '%' || c == '_' || c == '!') like += '!';
    like += c == '*' ? '%' : c;
  }
  return like;
}

}  // namespace

Result<void> StateStore::Adopt(Result<Database> database) {
  TRY(database);
  database_.emplace(std::move(*database));
  return {};
}

Result<void> StateStore::Open(const std::string& path, bool fsync) {
  return Adopt(Database::Open(
      path, kStateMigrations, fsync,
      {.condition = &condition_, .after_salvage = "DELETE FROM documents WHERE NOT json_valid(body)"}));
}

Result<void> StateStore::Connect(const PostgresPlace& place) {
  return Adopt(Database::Connect(place, kSharedStateMigrations));
}

Result<void> StateStore::Tend() {
  const std::scoped_lock lock(mutex_);
  TRY(database_->Tend());
  return condition_.LastWrite() ? Result<void>() : condition_.NoteWrite(database_->TryWriting());
}

Result<void> StateStore::Change(const std::function<Result<void>()>& work) {
  const std::scoped_lock lock(mutex_);
  return condition_.NoteWrite(database_->Transaction(work));
}

Result<void> StateStore::Write(std::span<const Document> documents) {
  // Writers that lock rows in one order cannot deadlock.
  std::vector<const Document*> ordered;
  for (const Document& document : documents) ordered.push_back(&document);
  std::ranges::stable_sort(ordered, {}, [](const Document* one) { return std::tie(one->kind, one->key); });
  for (const Document* const document : ordered) {
    const auto& [kind, key, group, rank, body] = *document;
    TRY(body.empty()
            ? database_->Run("DELETE FROM documents WHERE kind = ? AND key = ?", {kind, key})
            : database_->Run("INSERT INTO documents VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, key) DO UPDATE "
                             "SET grouping = excluded.grouping, rank = excluded.rank, body = excluded.body",
                             {kind, key, group, rank, body}));
  }
  return {};
}

Result<void> StateStore::Put(std::span<const Document> documents) {
  if (documents.empty()) return {};
  return Change([&] { return Write(documents); });
}

Result<bool> StateStore::PutIf(const Turn& turn, std::span<const Document> documents) {
  bool taken = false;
  TRY(Change([&] {
    Result<void> done = database_->Run(
        "INSERT INTO documents VALUES ('turn', ?, '', 0, '{}') ON CONFLICT DO NOTHING", {turn.counter});
    // The row stays locked until the commit.
    if (done)
      done = database_->Run(
          "UPDATE documents SET rank = ? WHERE kind = 'turn' AND key = ? AND rank = ? RETURNING rank",
          {turn.next, turn.counter, turn.expected}, [&](const Row&) { taken = true; });
    return done && taken ? Write(documents) : done;
  }));
  return taken;
}

Result<std::int64_t> StateStore::Counted(const std::string& counter) {
  const std::scoped_lock lock(mutex_);
  return database_->Integer("SELECT rank FROM documents WHERE kind = 'turn' AND key = ?", {counter});
}

Result<void> StateStore::Append(Document document) {
  return Change([&] {
    const Result<void> counted = database_->Run(
        "INSERT INTO documents VALUES ('turn', ?, '', 1, '{}') ON CONFLICT (kind, key) DO UPDATE "
        "SET rank = documents.rank + 1 RETURNING rank",
        {document.kind}, [&](const Row& row) { document.rank = row.Integer(0); });
    return counted ? Write(std::span(&document, 1)) : counted;
  });
}

Result<std::vector<Document>> StateStore::Select(std::string_view sql,
                                                 std::initializer_list<Argument> arguments) {
  std::vector<Document> documents;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run(sql, arguments, [&](const Row& row) {
    documents.push_back({row.Text(0), row.Text(1), row.Text(2), row.Integer(3), row.Text(4)});
  }));
  return documents;
}

Result<std::optional<Document>> StateStore::Get(std::string_view kind, std::string_view key) {
  TRY_ASSIGN(std::vector<Document> found,
             Select("SELECT * FROM documents WHERE kind = ? AND key = ?", {kind, key}));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

Result<std::vector<Document>> StateStore::List(const Listing& listing) {
  return Select(
      "SELECT * FROM documents WHERE kind = ? AND rank >= ? AND rank < ? AND grouping LIKE ? ESCAPE '!' "
      "ORDER BY rank DESC LIMIT ?",
      {listing.kind, listing.from, listing.before, LikePattern(listing.group),
       listing.limit < 0 ? Listing().before : listing.limit});
}

Result<std::vector<Document>> StateStore::Starting(std::string_view kind, const std::string& prefix) {
  return Select("SELECT * FROM documents WHERE kind = ? AND key >= ? AND key < ? ORDER BY rank DESC",
                {kind, prefix, prefix + "\xff"});
}

Result<void> StateStore::DropBelow(std::string_view kind, std::int64_t rank) {
  const std::scoped_lock lock(mutex_);
  return database_->Run("DELETE FROM documents WHERE kind = ? AND rank < ?", {kind, rank});
}

}  // namespace walkdown::inline store
