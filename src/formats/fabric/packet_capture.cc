// pcap and pcapng. sFlow, IPFIX and NetFlow v9 are recognised by their content, on any UDP port.
#include <fmt/format.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cstdio>

#include "formats/fabric/ipfix.h"
#include "formats/fabric/packet.h"
#include "formats/fabric/sflow.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

bool ClaimsCapture(std::string_view head) {
  constexpr auto kMagics = std::to_array<std::string_view>(
      {"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x0a\x0d\x0d\x0a"});
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return head.starts_with(magic); });
}

std::optional<Packet> DecodeFrame(int link_type, std::string_view frame) {
  const auto after = [&](std::size_t header) {
    return DecodeIp(frame.substr(std::min(header, frame.size())));
  };
  switch (link_type) {
    case DLT_EN10MB: return DecodeEthernet(frame);
    case DLT_NULL:
    case DLT_LOOP: return after(4);
    case DLT_LINUX_SLL: return after(16);
    case DLT_LINUX_SLL2: return after(20);
    default: return after(0);
  }
}

// libpcap reads only from a FILE, so the stream is dressed as one.
std::unique_ptr<pcap_t, void (*)(pcap_t*)> Open(ByteStream& stream, std::span<char> failure) {
  const auto read = [](void* cookie, char* buffer, std::size_t size) {
    return static_cast<ssize_t>(static_cast<ByteStream*>(cookie)->Take(size).copy(buffer, size));
  };
  std::FILE* const file = fopencookie(&stream, "r", {.read = read});
  pcap_t* const capture = file == nullptr ? nullptr : pcap_fopen_offline(file, failure.data());
  if (file != nullptr && capture == nullptr) static_cast<void>(std::fclose(file));
  return {capture, pcap_close};
}

template <typename Header>
void KeepHeader(const Header& header, Sink& sink) {
  sink.Keep({reinterpret_cast<const char*>(&header), sizeof header});
}

// Other traffic may hold anything. Its packets stay as empty ones, so that the rest keep their numbers.
void KeepPacket(const pcap_pkthdr& header, std::string_view frame, bool read, Sink& sink) {
  KeepHeader(std::array{static_cast<std::uint32_t>(header.ts.tv_sec),
                        static_cast<std::uint32_t>(header.ts.tv_usec), read ? header.caplen : 0U, header.len},
             sink);
  if (read) sink.Keep(frame);
}

void ReadCapture(ByteStream& stream, Sink& sink) {
  std::array<char, PCAP_ERRBUF_SIZE> failure{};
  const auto capture = Open(stream, failure);
  if (!capture) {
    sink.Report(0, failure.data());
    return;
  }
  KeepHeader(pcap_file_header{.magic = 0xa1b2c3d4,
                              .version_major = PCAP_VERSION_MAJOR,
                              .version_minor = PCAP_VERSION_MINOR,
                              .snaplen = static_cast<std::uint32_t>(pcap_snapshot(capture.get())),
                              .linktype = static_cast<std::uint32_t>(pcap_datalink(capture.get()))},
             sink);
  SflowDecoder decoder(sink);
  pcap_pkthdr* header = nullptr;
  const unsigned char* data = nullptr;
  std::uint64_t packets = 0;
  std::uint64_t datagrams = 0;
  int status = 0;
  while ((status = pcap_next_ex(capture.get(), &header, &data)) == 1) {
    ++packets;
    const std::string_view frame(reinterpret_cast<const char*>(data), header->caplen);
    const auto packet = DecodeFrame(pcap_datalink(capture.get()), frame);
    KeepPacket(*header, frame,
               packet && (IsFlowExport(packet->udp_payload) || IsSflowDatagram(packet->udp_payload)), sink);
    if (!packet) continue;
    const Time time = FromUnixSeconds(static_cast<double>(header->ts.tv_sec) +
                                      static_cast<double>(header->ts.tv_usec) / 1e6);
    if (IsFlowExport(packet->udp_payload)) {
      sink.AddFlowExport({packet->Key().source_ip, time, std::string(packet->udp_payload)});
      sink.Recognised(kFlowExportDatagram.name);
    }
    if (!IsSflowDatagram(packet->udp_payload)) continue;
    ++datagrams;
    if (!decoder.Decode(packet->udp_payload, {.base = ClockBase::kCollector, .reading = time})) {
      sink.Report(0, fmt::format("packet {}: the sFlow datagram ends inside a sample", packets));
    }
  }
  decoder.Finish();
  if (status == PCAP_ERROR)
    sink.Report(0, fmt::format("packet {}: {}", packets + 1, pcap_geterr(capture.get())));
  if (datagrams > 0) {
    sink.Recognised(kSflowDatagram.name);
  } else if (!sink.HasFlowExports()) {
    sink.Report(
        0, fmt::format("none of the {} packets is sFlow version 5, IPFIX or NetFlow version 9", packets));
  }
}

}  // namespace

const BinaryFormat kPacketCapture{"pcap", ClaimsCapture, ReadCapture, Kept::kWhatItKeeps};

}  // namespace walkdown::inline formats
