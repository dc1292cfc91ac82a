#include "sources/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "formats/read_source.h"

/// @limits Files
/// - Archives may be {kDeepestNesting} deep. One that lies deeper is refused.

namespace walkdown::inline sources {
namespace {

// A gzipped log in a host's tar in a zip is three deep. The bound stops an archive that contains itself.
constexpr int kDeepestNesting = 5;
constexpr std::int64_t kMemberCost = 4096;

bool IsPacked(ByteStream& stream) {
  constexpr std::size_t kTarMagicAt = 257;
  constexpr auto kMagics =
      std::to_array<std::string_view>({"\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh9", "PK\x03\x04"});
  const std::string_view head = stream.Peek(512);
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return head.starts_with(magic); }) ||
         (head.size() == 512 && head.substr(kTarMagicAt).starts_with("ustar"));
}

class Archive {
 public:
  explicit Archive(ByteStream& stream) : handle_(archive_read_new(), archive_read_free) {
    archive_read_support_filter_gzip(get());
    archive_read_support_filter_xz(get());
    archive_read_support_filter_zstd(get());
    archive_read_support_filter_bzip2(get());
    archive_read_support_format_tar(get());
    archive_read_support_format_zip_streamable(get());
    archive_read_support_format_raw(get());
    archive_read_support_format_empty(get());
    const auto read = [](archive*, void* source, const void** block) {
      constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
      const std::string_view bytes = static_cast<ByteStream*>(source)->Take(kBlockBytes);
      *block = bytes.begin();
      return static_cast<la_ssize_t>(bytes.size());
    };
    opened_ = archive_read_open(get(), &stream, nullptr, read, nullptr) == ARCHIVE_OK;
  }

  // Null at the end.
  Result<archive_entry*> Next() {
    archive_entry* entry = nullptr;
    const int status = opened_ ? archive_read_next_header(get(), &entry) : ARCHIVE_FATAL;
    if (status == ARCHIVE_EOF) return nullptr;
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return entry;
    return LastError();
  }

  ByteStream Member(std::int64_t* allowance) {
    return ByteStream([this, allowance](std::span<char> buffer) -> Result<std::size_t> {
      if (allowance != nullptr && *allowance < 0)
        return Failure(ErrorKind::kTooLarge, "it unpacks to more than the limit");
      // Block by block, because archive_read_data discards what it has decoded when it meets damage.
      while (block_.empty()) {
        const void* data = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        const int status = archive_read_data_block(get(), &data, &size, &offset);
        if (status == ARCHIVE_EOF) return 0;
        if (status != ARCHIVE_OK) return LastError();
        block_ = {static_cast<const char*>(data), size};
      }
      const std::size_t size = block_.copy(buffer.data(), buffer.size());
      block_.remove_prefix(size);
      if (allowance != nullptr) *allowance -= static_cast<std::int64_t>(size);
      return size;
    });
  }

  void EndMember() { block_ = {}; }
  // Whether this is one compressed file, and not a collection.
  bool IsRaw() const { return archive_format(get()) == ARCHIVE_FORMAT_RAW; }

 private:
  archive* get() const { return handle_.get(); }

  std::unexpected<Error> LastError() const {
    const char* const reason = archive_error_string(get());
    return Failure(ErrorKind::kTruncated, fmt::format("the archive is damaged or cut short: {}",
                                                      reason == nullptr ? "no more data" : reason));
  }

  std::unique_ptr<archive, int (*)(archive*)> handle_;
  bool opened_ = false;
  std::string_view block_;
};

void ReadPlain(ByteStream& stream, const SourceName& name, const ReadCallbacks& callbacks) {
  constexpr std::size_t kFrameBytes = std::size_t{4} << 20U;
  std::string kept;
  std::string frames;
  const auto keep = [&](std::string_view bytes) {
    kept += bytes;
    if (callbacks.compress && kept.size() >= kFrameBytes)
      frames += callbacks.compress(std::exchange(kept, {}));
  };
  Observations observations = callbacks.keep ? ReadSource(name.path, stream, keep)
                                             : ReadSource(name.path, stream, {}, callbacks.jobs);
  if (!frames.empty()) kept = frames + callbacks.compress(kept);
  if (observations.report.formats.empty() || observations.report.status == SourceStatus::kRefused)
    kept.clear();
  observations.location = name.location;
  callbacks.Deliver(std::move(observations), kept);
}

void Unpack(ByteStream& stream, const SourceName& name, const ReadCallbacks& callbacks, int depth) {
  if (!IsPacked(stream)) {
    ReadPlain(stream, name, callbacks);
    return;
  }
  if (depth == kDeepestNesting) {
    callbacks.Deliver(
        Refused(name.path, fmt::format("archives are nested more than {} deep", kDeepestNesting)));
    return;
  }
  Archive archive(stream);
  std::size_t members = 0;
  Result<archive_entry*> entry;
  while ((entry = archive.Next()) && *entry != nullptr) {
    const char* const stored_name = archive_entry_pathname(*entry);
    const std::string member = stored_name == nullptr ? "?" : stored_name;
    const std::string path = name.member_prefix + member;
    if (archive_entry_filetype(*entry) != AE_IFREG) continue;
    ++members;
    ByteStream content = archive.Member(callbacks.allowance);
    Unpack(content, archive.IsRaw() ? name : SourceName{path, name.location + "/" + member, path + "/"},
           callbacks, depth + 1);
    archive.EndMember();
    if (archive.IsRaw()) return;
    // Each member costs as much as its header, so that a million empty ones are refused too.
    if (callbacks.allowance == nullptr) continue;
    *callbacks.allowance -= kMemberCost;
    if (*callbacks.allowance < 0) return;
  }
  if (entry && members > 0) return;
  Observations damaged = Refused(name.path, entry ? "the archive holds no files" : entry.error().message);
  if (members > 0) damaged.report.status = SourceStatus::kPartial;
  callbacks.Deliver(std::move(damaged));
}

}  // namespace

void ReadUnpacking(ByteStream& stream, const SourceName& name, const ReadCallbacks& callbacks) {
  Unpack(stream, name, callbacks, 0);
}

Observations Refused(std::string path, std::string reason) {
  return {.report = {.path = std::move(path),
                     .status = SourceStatus::kRefused,
                     .problems = {{.message = std::move(reason)}}}};
}

}  // namespace walkdown::inline sources
