"""Loops, line endings and large images, with the model in memory."""

import base64
import os
from io import BytesIO

import pytest
from PIL import Image

from sdd.backends.base import BackendFailure
from sdd.backends.direct.tools.repetition import Repetition
from sdd.backends.direct.tools.results import ToolResult
from tests.support.images import png
from tests.unit.backends.direct import test_loop
from tests.unit.backends.direct.test_loop import calling

agent = test_loop.agent


@pytest.mark.parametrize("cycle", [1, 3])
def test_a_model_that_goes_in_circles_is_told_and_then_stopped(agent, cycle):
    calls = [calling("glob", pattern=f"*.{n}") for n in range(cycle)]
    failure = agent.failure(*calls * 200)
    assert failure.kind == "spoiled" and "repeated one call 8 times" in str(failure)
    told = ["You have repeated" in result.text for result in agent.results]
    assert len(agent.sent) <= 8 * cycle and not any(told[:3]) and all(told[-3:])


def test_a_test_run_between_edits_or_a_growing_log_is_no_loop_but_a_new_duration_is():
    repetition = Repetition()
    for n in range(30):
        assert not repetition.warning("edit", {"new_string": n}, ToolResult("edited"))
        assert not repetition.warning("bash", {"command": "pytest"}, ToolResult("1 failed"))
    for n in range(30):
        assert not repetition.warning("bash", {"command": "cat log"}, ToolResult(f"{n} built"))
    with pytest.raises(BackendFailure):
        for n in range(8):
            repetition.warning("bash", {"command": "pytest"}, ToolResult(f"1 failed in 0.1{n}s"))


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\ny\r\nz", b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb\r\nc", "\nb", "", b"a\r\nc"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\nd\r\n", "b\nc", "x\ny", b"a\r\nx\ny\nd\r\n"),
        (b"a\nb\n", "a\nb", "\\1\n[.*]", b"\\1\n[.*]\n"),
        (b"a", "a", "x\ny", b"x\ny"),
        (b"\xef\xbb\xbf\xe9\r\nb\r\n", "b\n", "c\n", b"\xef\xbb\xbf\xe9\r\nc\r\n"),
    ],
)
def test_an_edit_takes_the_endings_of_the_lines_that_it_changes(agent, before, old, new, after):
    reading = agent.reading("f", before)
    agent.run(reading, calling("edit", file_path="f", old_string=old, new_string=new))
    assert (agent.checkout / "f").read_bytes() == after and "\r" not in agent.results[0].text


@pytest.mark.parametrize("ending", [b"\r\n", b"\n"])
def test_a_file_that_is_written_anew_keeps_its_endings(agent, ending):
    agent.run(agent.reading("f", b"a" + ending), calling("write", file_path="f", content="b\nc\n"))
    assert (agent.checkout / "f").read_bytes() == b"b" + ending + b"c" + ending


@pytest.mark.parametrize("content", ["b\n", "\ufeffb\n"])
def test_a_file_that_is_written_anew_keeps_its_byte_order_mark(agent, content):
    reading = agent.reading("f", b"\xef\xbb\xbfa\r\n")
    agent.run(reading, calling("write", file_path="f", content=content))
    assert (agent.checkout / "f").read_bytes() == b"\xef\xbb\xbfb\r\n"


def shown(result):
    return Image.open(BytesIO(base64.b64decode(result.media.base64)))


def test_a_tall_screenshot_is_scaled_and_can_be_read_in_parts(agent):
    parts = (calling("read", file_path="a.png", view_range=r) for r in ([8001, -1], [9001, 9500]))
    agent.run(agent.reading("a.png", png(1280, 9000)), *parts)
    whole, end, beyond = agent.results
    assert (shown(whole).size, shown(end).size) == ((284, 2000), (1280, 1000))
    assert "view_range" in whole.media.caption and beyond.is_error


def test_a_heavy_image_is_compressed_and_a_damaged_one_is_not_sent(agent):
    noise = BytesIO()
    Image.frombytes("RGB", (1200, 1200), os.urandom(3 * 1200**2)).save(noise, "PNG")
    agent.run(agent.reading("a.png", noise.getvalue()), agent.reading("b.png", png(99, 99)[:60]))
    heavy, damaged = agent.results
    assert heavy.media.type == "image/jpeg" and len(heavy.media.base64) < 5_000_000
    assert damaged.is_error and not damaged.media
