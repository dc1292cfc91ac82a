"""Sends one health event as NVSentinel's monitors do, with grpcio: health_sender.py ADDRESS NODE"""
import sys
import time

import grpc
from google.protobuf.timestamp_pb2 import Timestamp
from serving import field, varint

COMPONENT_RESET = 2

generated = Timestamp()
generated.FromNanoseconds(time.time_ns())
event = b"".join([field(2, b"syslog-health-monitor"), field(3, b"GPU"), field(4, b"SysLogsXIDError"), varint(5 << 3) + varint(1),
                  varint(8 << 3) + varint(COMPONENT_RESET), field(9, b"48"), field(10, field(1, b"GPU_UUID") + field(2, b"GPU-3")),
                  field(11, field(1, b"driver") + field(2, b"570")), field(12, generated.SerializeToString()), field(13, sys.argv[2].encode())])
with grpc.insecure_channel(sys.argv[1], options=[("grpc.enable_http_proxy", 0)]) as channel:
    channel.unary_unary("/datamodels.PlatformConnector/HealthEventOccurredV1")(varint(1 << 3) + varint(1) + field(2, event), timeout=30)
