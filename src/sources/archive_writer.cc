#include "sources/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

namespace walkdown::inline sources {

ArchiveWriter::ArchiveWriter(std::string_view file_name, Time now)
    : now_(now), handle_(archive_write_new(), archive_write_free) {
  if (file_name.ends_with(".zip")) {
    archive_write_set_format_zip(handle_.get());
  } else {
    archive_write_set_format_pax_restricted(handle_.get());
    archive_write_add_filter_gzip(handle_.get());
  }
  archive_write_set_bytes_in_last_block(handle_.get(), 1);
  const auto write = [](archive*, void* bytes, const void* block, std::size_t size) {
    static_cast<std::string*>(bytes)->append(static_cast<const char*>(block), size);
    return static_cast<la_ssize_t>(size);
  };
  failed_ = archive_write_open(handle_.get(), &bytes_, nullptr, write, nullptr) != ARCHIVE_OK;
}

void ArchiveWriter::Add(const std::string& path, std::string_view content) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), path.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0600U);
  archive_entry_set_size(entry.get(), std::ssize(content));
  archive_entry_set_mtime(entry.get(), now_.time_since_epoch() / 1s, 0);
  failed_ = failed_ || archive_write_header(handle_.get(), entry.get()) < ARCHIVE_WARN;
  while (!failed_ && !content.empty()) {
    const la_ssize_t written = archive_write_data(handle_.get(), content.begin(), content.size());
    failed_ = written <= 0;
    if (!failed_) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

Result<std::string> ArchiveWriter::Finish() {
  if (!failed_ && archive_write_close(handle_.get()) == ARCHIVE_OK) return std::move(bytes_);
  const char* const reason = archive_error_string(handle_.get());
  return Failure(ErrorKind::kUnreadable, std::string("the archive could not be packed: ") +
                                             (reason == nullptr ? "no reason given" : reason));
}

}  // namespace walkdown::inline sources
