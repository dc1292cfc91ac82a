#pragma once

#include <span>
#include <string>

#include "net/http_client.h"
#include "store/periods.h"

namespace walkdown::inline store {

// Samples in a store that takes Prometheus's remote write and answers its query API. Any thread may call.
//
// Every series is named walkdown_stored there, so that a store which has the exporters' own series too does
// not show them twice. It keeps its labels, and gains walkdown_name, walkdown_device and walkdown_cluster.
class RemoteSamples {
 public:
  // `write` takes a request with no path, and `query` the API's paths.
  RemoteSamples(std::string cluster, HttpSend write, HttpSend query, Clock now)
      : cluster_(std::move(cluster)),
        write_(std::move(write)),
        query_(std::move(query)),
        now_(std::move(now)) {}

  void Append(const std::string& device, std::string_view key, std::span<const Sample> samples,
              std::string& request) const;
  // It fails with kMalformed when the store will never take some of the samples.
  Result<void> Write(std::string_view request) const;
  // Sends a write with no samples.
  Result<void> TryWriting() const;
  // A store may take a few seconds to show what was written.
  Result<DeviceSeries> Read(const std::string& device, const Interval& window) const;
  // The key under which Read gives a series back.
  static std::string KeyAsRead(std::string_view key);

 private:
  Result<void> Post(std::string_view request) const;

  std::string cluster_;
  HttpSend write_;
  HttpSend query_;
  Clock now_;
};

}  // namespace walkdown::inline store
