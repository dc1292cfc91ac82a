// The tables of RecordStore, in each engine.
#include <array>

#include "store/record_store.h"

namespace walkdown::inline store {
namespace {

// A record holds from `since` to `until`. Its body is a compressed batch of the observation stream.
constexpr auto kRecordMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE records (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL,
                        slot TEXT NOT NULL, hash INTEGER NOT NULL, body BLOB NOT NULL);
  CREATE INDEX records_by_age ON records (kind, until);
  CREATE INDEX records_by_slot ON records (slot) WHERE kind = 0;
  CREATE TABLE tags (tag TEXT NOT NULL, kind INTEGER NOT NULL, since INTEGER NOT NULL,
                     record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
                     PRIMARY KEY (tag, kind, since, record)) WITHOUT ROWID;
  CREATE INDEX tags_by_record ON tags (record);
  CREATE TABLE logs (path TEXT NOT NULL, host TEXT NOT NULL, job TEXT NOT NULL, ci_run TEXT NOT NULL,
                     time INTEGER NOT NULL, first_line INTEGER NOT NULL, lines INTEGER NOT NULL, text BLOB NOT NULL);
  CREATE INDEX logs_by_path ON logs (path, first_line);
  CREATE INDEX logs_by_age ON logs (time);
  CREATE TABLE spans (trace TEXT NOT NULL, span TEXT NOT NULL, parent TEXT NOT NULL, name TEXT NOT NULL,
                      host TEXT NOT NULL, job TEXT NOT NULL, ci_run TEXT NOT NULL, since INTEGER NOT NULL,
                      until INTEGER NOT NULL, failed INTEGER NOT NULL, attributes BLOB NOT NULL, message BLOB NOT NULL,
                      stored INTEGER NOT NULL, UNIQUE (trace, span));
  CREATE INDEX spans_by_age ON spans (stored);
  CREATE TABLE streams (agent TEXT NOT NULL, boot_id TEXT NOT NULL, sequence INTEGER NOT NULL, stored INTEGER NOT NULL,
                        PRIMARY KEY (agent, boot_id)) WITHOUT ROWID)",
                                                                    R"(
ALTER TABLE spans ADD COLUMN origin BLOB NOT NULL DEFAULT '';
ALTER TABLE spans ADD COLUMN due INTEGER NOT NULL DEFAULT -1;
CREATE INDEX spans_by_due ON spans (due) WHERE due >= 0;
ALTER TABLE logs ADD COLUMN forward INTEGER NOT NULL DEFAULT 0;
CREATE INDEX logs_to_forward ON logs (forward) WHERE forward = 1)",
                                                                    kPagesHaveChecksums});

// The same columns in the same order, and then the row id that SQLite has by itself.
constexpr auto kSharedRecordMigrations = std::to_array<std::string_view>({R"(
  CREATE TABLE records (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kind BIGINT NOT NULL, since BIGINT NOT NULL,
                        until BIGINT NOT NULL, slot BYTEA NOT NULL, hash BIGINT NOT NULL, body BYTEA NOT NULL);
  CREATE INDEX records_by_age ON records (kind, until);
  CREATE INDEX records_by_slot ON records (slot) WHERE kind = 0;
  CREATE TABLE tags (tag BYTEA NOT NULL, kind BIGINT NOT NULL, since BIGINT NOT NULL,
                     record BIGINT NOT NULL REFERENCES records ON DELETE CASCADE, PRIMARY KEY (tag, kind, since, record));
  CREATE INDEX tags_by_record ON tags (record);
  CREATE TABLE logs (path BYTEA NOT NULL, host BYTEA NOT NULL, job BYTEA NOT NULL, ci_run BYTEA NOT NULL,
                     time BIGINT NOT NULL, first_line BIGINT NOT NULL, lines BIGINT NOT NULL, text BYTEA NOT NULL,
                     forward BIGINT NOT NULL, rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
  CREATE INDEX logs_by_path ON logs (path, first_line);
  CREATE INDEX logs_by_age ON logs (time);
  CREATE INDEX logs_to_forward ON logs (rowid) WHERE forward = 1;
  CREATE TABLE spans (trace BYTEA NOT NULL, span BYTEA NOT NULL, parent BYTEA NOT NULL, name BYTEA NOT NULL,
                      host BYTEA NOT NULL, job BYTEA NOT NULL, ci_run BYTEA NOT NULL, since BIGINT NOT NULL,
                      until BIGINT NOT NULL, failed BIGINT NOT NULL, attributes BYTEA NOT NULL, message BYTEA NOT NULL,
                      stored BIGINT NOT NULL, origin BYTEA NOT NULL, due BIGINT NOT NULL,
                      rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, UNIQUE (trace, span));
  CREATE INDEX spans_by_age ON spans (stored);
  CREATE INDEX spans_by_due ON spans (due) WHERE due >= 0;
  CREATE TABLE streams (agent BYTEA NOT NULL, boot_id BYTEA NOT NULL, sequence BIGINT NOT NULL, stored BIGINT NOT NULL,
                        PRIMARY KEY (agent, boot_id));
  CREATE FUNCTION larger(BYTEA, BYTEA) RETURNS BYTEA AS 'SELECT greatest($1, $2)' LANGUAGE sql IMMUTABLE STRICT;
  CREATE AGGREGATE max(BYTEA) (SFUNC = larger, STYPE = BYTEA))"});

}  // namespace

Result<void> RecordStore::Adopt(Result<Database> database) {
  TRY(database);
  database_.emplace(std::move(*database));
  return {};
}

Result<void> RecordStore::Open(const std::string& path, bool fsync) {
  return Adopt(
      Database::Open(path, kRecordMigrations, fsync,
                     {.condition = &condition_,
                      .busy = true,
                      .after_salvage = "DELETE FROM tags WHERE record NOT IN (SELECT id FROM records)"}));
}

Result<void> RecordStore::Tend() {
  const std::scoped_lock lock(mutex_);
  TRY(database_->Tend());
  return condition_.LastWrite() ? Result<void>() : condition_.NoteWrite(database_->TryWriting());
}

Result<void> RecordStore::Connect(const PostgresPlace& place) {
  return Adopt(Database::Connect(place, kSharedRecordMigrations));
}

}  // namespace walkdown::inline store
