"""Record batches built byte by byte, for what no Python producer will write."""

import gzip
import struct

import cramjam
from aiokafka import codec
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.util import calc_crc32c, encode_varint

GZIP, SNAPPY, LZ4, ZSTD = 1, 2, 3, 4
CODECS = {
    "none": (0, bytes),
    "gzip": (GZIP, lambda body: gzip.compress(body, 1)),
    "framed snappy": (SNAPPY, codec.snappy_encode),
    "bare snappy": (SNAPPY, lambda body: bytes(cramjam.snappy.compress_raw(body))),
    "lz4": (LZ4, lambda body: codec.lz4_encode(body, 1)),
    "zstd": (ZSTD, codec.zstd_encode),
}


def varint(number):
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


def _field(data):
    return [varint(-1)] if data is None else [varint(len(data)), data]


def record(number, value, key=None, headers=(), later_ms=0):
    parts = [b"\0", varint(later_ms), varint(number), *_field(key), *_field(value), varint(len(headers))]
    parts += [part for header in headers for data in header for part in _field(data)]
    return b"".join([varint(sum(map(len, parts))), *parts])


def batch(records, compression=CODECS["none"], timestamp=1_700_000_000_000, first=0):
    number, compress = compression
    head = struct.pack(">hiqqqhii", number, len(records) - 1, timestamp, timestamp, -1, -1, -1, len(records))
    checked = head + compress(b"".join(records))
    return struct.pack(">qiibI", first, len(checked) + 9, -1, 2, calc_crc32c(checked)) + checked


def write(rig, topic, data):
    """Returns Kafka's error code, and the first record's offset."""
    request = ProduceRequest(None, -1, 30_000, [(f"{rig.name}.{topic}", [(0, data)])])
    ((_, ((_, code, offset, *_),)),) = rig.admin(lambda admin: admin._send_request(request)).topics
    return code, offset
