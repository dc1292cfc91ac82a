#include "store/state_store.h"

#include <array>

namespace walkdown {
namespace {

constexpr auto kStateMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE documents (kind TEXT NOT NULL, key TEXT NOT NULL, grouping TEXT NOT NULL, rank INTEGER NOT NULL,
                          body TEXT NOT NULL, PRIMARY KEY (kind, key));
  CREATE INDEX documents_by_rank ON documents (kind, rank, grouping))"});

}  // namespace

Result<void> StateStore::Open(const std::string& path, bool fsync) {
  Result<Database> database = Database::Open(path, kStateMigrations, fsync);
  if (!database) return std::unexpected(database.error());
  database_.emplace(std::move(*database));
  return {};
}

Result<void> StateStore::Put(std::span<const Document> documents) {
  if (documents.empty()) return {};
  const std::scoped_lock lock(mutex_);
  return database_->Transaction([&] {
    Result<void> done;
    for (const auto& [kind, key, group, rank, body] : documents) {
      if (!done) break;
      done = body.empty() ? database_->Run("DELETE FROM documents WHERE kind = ? AND key = ?", {kind, key})
                          : database_->Run("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?)",
                                           {kind, key, group, rank, body});
    }
    return done;
  });
}

Result<std::vector<Document>> StateStore::Select(std::string_view sql,
                                                 std::initializer_list<Argument> arguments) {
  std::vector<Document> documents;
  const std::scoped_lock lock(mutex_);
  const Result<void> read = database_->Run(sql, arguments, [&](const Row& row) {
    documents.push_back({row.Text(0), row.Text(1), row.Text(2), row.Integer(3), row.Text(4)});
  });
  if (!read) return std::unexpected(read.error());
  return documents;
}

Result<std::optional<Document>> StateStore::Get(std::string_view kind, std::string_view key) {
  Result<std::vector<Document>> found =
      Select("SELECT * FROM documents WHERE kind = ? AND key = ?", {kind, key});
  if (!found) return std::unexpected(found.error());
  return found->empty() ? std::nullopt : std::optional(std::move(found->front()));
}

Result<std::vector<Document>> StateStore::List(const Listing& listing) {
  return Select(
      "SELECT * FROM documents WHERE kind = ?1 AND rank >= ?3 AND rank < ?4 AND (?2 = '' OR grouping GLOB "
      "?2) "
      "ORDER BY rank DESC LIMIT ?5",
      {listing.kind, listing.group, listing.from, listing.before, listing.limit});
}

Result<std::vector<Document>> StateStore::Starting(std::string_view kind, const std::string& prefix) {
  return Select("SELECT * FROM documents WHERE kind = ? AND key >= ? AND key < ? ORDER BY rank DESC",
                {kind, prefix, prefix + "\xff"});
}

Result<void> StateStore::DropBelow(std::string_view kind, std::int64_t rank) {
  const std::scoped_lock lock(mutex_);
  return database_->Run("DELETE FROM documents WHERE kind = ? AND rank < ?", {kind, rank});
}

}  // namespace walkdown
