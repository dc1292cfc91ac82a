#pragma once

// What disks and NFS mounts have in common. Their reads and the time in them are signals.
#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

inline constexpr Family kStorageReadBytes{"walkdown_storage_read_bytes_total", "Bytes read"};
inline constexpr Family kStorageWrites{"walkdown_storage_writes_total", "Writes"};
inline constexpr Family kStorageWrittenBytes{"walkdown_storage_written_bytes_total", "Bytes written"};
inline constexpr Family kStorageWriteTime{"walkdown_storage_write_seconds_total", "Time in writes"};

}  // namespace walkdown::inline collect
