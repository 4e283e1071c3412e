"""The metadata that reading and writing share: ICC profile, resolution and PNG colour chunks."""

import struct

ICC_PROFILE_FIELD = "icc-profile-data"
MM_PER_INCH = 25.4  # libvips states resolutions in pixels per millimetre.

_PNG_HEADER_BYTES = 33  # The signature and the IHDR chunk.
_PNG_CHUNK_OVERHEAD_BYTES = 12  # The length, type and CRC fields.
_PNG_COLOUR_CHUNK_TYPES = (b"gAMA", b"cHRM", b"sRGB", b"cICP")


def extract_png_colour_chunks(png: bytes) -> bytes:
    """Return the chunks that state the gamma and primaries, which libvips does not report."""
    colour_chunks = b""
    chunk_start = _PNG_HEADER_BYTES
    while True:
        data_length, chunk_type = struct.unpack_from(">I4s", png, chunk_start)
        if chunk_type == b"IDAT":
            return colour_chunks
        chunk_end = chunk_start + data_length + _PNG_CHUNK_OVERHEAD_BYTES
        if chunk_type in _PNG_COLOUR_CHUNK_TYPES:
            colour_chunks += png[chunk_start:chunk_end]
        chunk_start = chunk_end


def insert_png_chunks(png: bytes, chunks: bytes) -> bytes:
    """Return `png` with `chunks` inserted directly after its header."""
    return png[:_PNG_HEADER_BYTES] + chunks + png[_PNG_HEADER_BYTES:]
