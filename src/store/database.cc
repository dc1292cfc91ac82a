#include "store/database.h"

#include <fmt/format.h>

#include <tuple>
#include <utility>

namespace walkdown::inline store {

Result<void> Database::CheckVersion(const Result<std::int64_t>& version, std::size_t known,
                                    const std::string& place) {
  TRY(version);
  if (*version >= 0 && std::cmp_less_equal(*version, known)) return {};
  return Failure(
      ErrorKind::kUnreadable,
      fmt::format("its schema is version {}, and this walkdown knows {}: upgrade it", *version, known),
      place);
}

Result<std::int64_t> Database::Integer(std::string_view sql, std::initializer_list<Argument> arguments) {
  std::int64_t value = 0;
  TRY(Run(sql, arguments, [&](const Row& row) { value = row.Integer(0); }));
  return value;
}

Result<void> Database::Transaction(const std::function<Result<void>()>& work) {
  Result<void> done = Run("BEGIN IMMEDIATE");
  if (done) done = work();
  if (done) done = Run("COMMIT");
  if (!done) std::ignore = Run("ROLLBACK");
  return done;
}

}  // namespace walkdown::inline store
