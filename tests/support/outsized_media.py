"""Makes small media files that declare, or expand to, far more than their size."""

import io
import struct
import zlib
from fractions import Fraction

import av
from PIL import Image

from tests.support.media import encoded


def png(width, height, *, frames=1, rows=True):
    """Transparent black, turned sideways. Without `rows` it only declares its size."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    squeeze = zlib.compressobj(1)
    row = bytes(1 + 4 * width) if rows else b""
    pixels = b"".join(squeeze.compress(row) for _ in range(height * rows)) + squeeze.flush()
    exif = Image.Exif()
    exif[0x0112] = 6
    chunks = [
        (b"IHDR", struct.pack(">2I5B", width, height, 8, 6, 0, 0, 0)),
        (b"eXIf", exif.tobytes()[6:]),
    ]
    if frames > 1:
        chunks.append((b"acTL", struct.pack(">2I", frames, 0)))
        chunks.append((b"fcTL", struct.pack(">5I2H2B", 0, width, height, 0, 0, 1, 10, 1, 0)))
    chunks += [(b"IDAT", pixels), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


def webp(width, height):
    """One colour takes no bits a pixel, so the same bytes fill a picture of any size."""
    data = encoded(Image.new("RGB", (8, 8)), "WEBP", lossless=True, method=0)
    return data[:21] + struct.pack("<I", (width - 1) | (height - 1) << 14) + data[25:]


def progressive_jpeg(width, height, extra_scans=0):
    """The decoder fills in what the scans leave out."""
    data = bytearray(encoded(Image.new("CMYK", (16, 16)), progressive=True, subsampling=0))
    size_at = data.index(b"\xff\xc2") + 5
    data[size_at : size_at + 4] = struct.pack(">2H", height, width)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    return bytes(data[:-2] + last_scan * extra_scans + data[-2:])


def heic(declared, mode="RGB", real=(64, 64)):
    data = bytearray(encoded(Image.new(mode, real), "HEIF"))
    at = 0
    while (at := data.find(b"ispe", at + 1)) > 0:
        data[at + 8 : at + 16] = struct.pack(">2I", *declared)
    return bytes(data)


def tiff_with_tiles_of(side):
    data = encoded(Image.new("L", (8, 8)), "TIFF", tiffinfo={65001: side, 65002: side})
    for private, tile in ((65001, 322), (65002, 323)):
        data = data.replace(struct.pack("<H", private), struct.pack("<H", tile))
    return data


def gif(width, height, frames, *, delay_s=0.01, last_at=(0, 0)):
    def dot(x, y):
        control = b"!\xf9\x04\x08" + struct.pack("<H", round(100 * delay_s)) + b"\0\0"
        return control + b"," + struct.pack("<4HB", x, y, 1, 1, 0) + b"\x02\x02\x44\x01\0"

    head = b"GIF89a" + struct.pack("<2H3B", width, height, 0x80, 0, 0) + b"\0\0\0\xff\xff\xff"
    return head + dot(0, 0) * (frames - 1) + dot(*last_at) + b";"


def h264(size, frames=1, format="matroska", pixels="yuv420p", rate=10):
    """It makes the decoder keep 16 earlier frames."""
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        options = {"preset": "ultrafast", "x264-params": "ref=16:threads=1"}
        stream = container.add_stream("libx264", Fraction(rate), options=options)
        stream.width, stream.height, stream.pix_fmt = *size, pixels
        frame = _zeroed(av.VideoFrame(*size, pixels))
        for frame.pts in range(frames):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def two_hours_of_video_that_claim_a_second():
    data = h264((32, 32), 120, rate=Fraction(1, 60))
    at = data.index(b"\x44\x89\x88") + 3
    return data[:at] + struct.pack(">d", 1000) + data[at + 8 :]


def mp4_that_claims(frames):
    data = bytearray(h264((32, 32), format="mp4"))
    for box, offset, numbers in (
        (b"stsz", 8, (1, frames)),
        (b"stts", 12, (frames, 0)),
        (b"stsc", 16, (frames,)),
    ):
        struct.pack_into(f">{len(numbers)}I", data, data.rindex(box) + offset, *numbers)
    return bytes(data)


def wav(rate, channels, samples):
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels, channels, 8)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", samples * channels)
    body += b"\x80" * samples * channels
    return b"RIFF" + struct.pack("<I", len(body)) + body


def silent_flac(length_s, claimed_s):
    file = io.BytesIO()
    with av.open(file, "w", "flac") as container:
        stream = container.add_stream("flac", 8000, layout="mono", options={"frame_size": "40000"})
        frame = _zeroed(av.AudioFrame("s16", "mono", 40_000))
        frame.rate = 8000
        for frame.pts in range(0, length_s * 8000, 40_000):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    data = file.getvalue()
    return data[:22] + struct.pack(">I", claimed_s * 8000) + data[26:]


def sound_in_packets(count, samples):
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("pcm_u8", 4000, layout="mono")
        for index in range(count):
            packet = av.Packet(b"\x80" * samples)
            packet.stream, packet.time_base = stream, Fraction(1, 4000)
            packet.pts = packet.dts = index * samples
            container.mux(packet)
    return file.getvalue()


def _zeroed(frame):
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
