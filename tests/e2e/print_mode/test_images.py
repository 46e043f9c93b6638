"""Images that are large, too large or damaged."""

import base64
import json
import random
import struct
import sys
import zlib

import pytest

from pty_claude._claude.cli.prompt import LARGEST_IMAGE, Image
from pty_claude._errors import UsageError
from tests.e2e.lasting import AUTO
from tests.harness import LIVE, PNG, lines, user


def noisy_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(1)
    pixels = zlib.compress(b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side)), 1)
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return PNG[:8] + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def with_images(*images):
    sources = ({"type": "base64", "media_type": "image/png", "data": base64.b64encode(x).decode()} for x in images)
    blocks = [{"type": "text", "text": "What is this?"}, *({"type": "image", "source": each} for each in sources)]
    return json.dumps(user(blocks)) + "\n"


def images_sent(box):
    return [block["source"]["media_type"] for block in box.model.requests[-1].newest if block["type"] == "image"]


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_a_large_image_is_shrunk_and_sent(box):
    assert lines(box.run(*LIVE, stdin=with_images(noisy_png(2200))).stdout)[-1]["result"] == "OK"
    assert images_sent(box) == ["image/jpeg"]


@pytest.mark.since("2.1.358")
def test_the_model_is_told_of_a_damaged_image_and_gets_the_others(box):
    message = with_images(PNG[:20] + b"junk" * 10, PNG)
    for run in (box.oracle, box.run):
        assert lines(run(*LIVE, stdin=message).stdout)[-1]["result"] == "OK"
        said = " ".join(block.get("text", "") for block in box.model.requests[-1].newest)
        assert ("What is this?" in said, "[Image could not be processed" in said) == (True, True)
        assert images_sent(box) == ["image/png"]


@pytest.mark.sample
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("command", [["-p"], ["prompt", AUTO]], ids=["print mode", "prompt"])
@pytest.mark.parametrize("path", ["sparse.png", "/dev/zero"])
def test_an_image_over_the_limit_is_refused_without_being_read(box, command, path):
    with box.write("sparse.png", PNG).open("r+b") as file:
        file.truncate(8 << 30)
    box.prefix = ["/bin/sh", "-c", 'ulimit -d 300000 && exec "$@"', "-"]
    done = box.run(*command, "--image", path, "look")
    assert done.returncode == 1
    assert f"the image {path} is larger than the limit of 32 MiB" in done.stderr
    assert not box.model.requests


def test_the_limit_is_the_same_for_bytes_and_for_base64():
    largest = PNG.ljust(LARGEST_IMAGE, b"\0")
    assert Image.decode(base64.encodebytes(largest).decode()).data == largest
    for text in (base64.b64encode(largest + b"\0").decode(), "A" * 3 * LARGEST_IMAGE):
        with pytest.raises(UsageError, match="32 MiB"):
            Image.decode(text)
    with pytest.raises(UsageError, match="32 MiB"):
        Image(largest + b"\0", "a.png")
