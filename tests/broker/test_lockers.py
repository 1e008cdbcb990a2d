"""Pixels in shared memory: a ticket gives its own frame's, or none."""

import os
import resource
import subprocess
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.broker.lockers import LABEL_BYTES, LINK, Bank, shared_memory, take_out
from pickapart.records.errors import UnfitError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such memory")


@pytest.fixture(scope="module")
def lasting(tmp_path_factory):
    with shared_memory(folder := tmp_path_factory.mktemp("private")):
        yield str(folder / "socket")


@pytest.fixture
def socket(tmp_path):
    with shared_memory(tmp_path):
        yield str(tmp_path / "socket")


def frame(number, side=100):
    return np.full((side, side), number, np.uint8)


def used_bytes(folder):
    return (folder / LINK).stat().st_blocks * 512


@given(st.lists(st.tuples(st.sampled_from(["put", "free", "shrink", "restart"]), st.integers(1, 200)), max_size=40))
def test_whatever_a_producer_does_a_ticket_gives_its_own_pixels_or_once_freed_none(lasting, steps):
    bank, chance, given_out, wanted = Bank(lasting), np.random.default_rng(0), {}, []
    for number, (step, size) in enumerate(steps):
        if step == "put":
            pixels = chance.integers(0, 255, (size, 50, 3)[: 2 + size % 2], [np.uint8, np.uint16][size % 3 == 0])
            given_out[str(number)] = bank.put("ฟีด", str(number), pixels), pixels
            wanted.append(str(number))
        elif step == "free":
            del wanted[:: 1 + size % 3]
            bank.keep_only("ฟีด", wanted), bank.keep_only("another", ())
        elif step == "shrink":
            bank.shrink(0)
        else:
            bank.close()
            bank = Bank(lasting)
        for identity, (ticket, pixels) in given_out.items():
            found = take_out(lasting, ticket)
            assert (found is None and identity not in wanted) or np.array_equal(found, pixels)
    bank.close()


def test_memory_follows_the_frames_that_are_wanted_and_goes_with_the_server(tmp_path):
    with ExitStack() as server:
        server.enter_context(shared_memory(tmp_path))
        with closing(Bank(str(tmp_path / "socket"))) as bank, (tmp_path / LINK).open("rb") as lingering:
            for number in range(50):
                bank.put("a", str(number), frame(number, 1000))
                bank.keep_only("a", [str(number)])
            assert 2e6 <= used_bytes(tmp_path) < 2.1e6
            bank.put("a", "small", frame(0))
            assert used_bytes(tmp_path) < 1.1e6
            bank.keep_only("a", ()), bank.shrink(0)
            assert used_bytes(tmp_path) == 2 * LABEL_BYTES
            bank.put("a", "last", frame(0))
            server.close()
            assert os.fstat(lingering.fileno()).st_blocks == 0


def test_two_producers_never_share_a_locker_and_a_killed_one_s_frames_pass_to_the_next(socket):
    program = f"""import numpy, pickapart.broker.lockers as lockers
print((bank := lockers.Bank({socket!r})).put("a", "left", numpy.ones((9, 9))).place, flush=True), input()"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        place = int(first.stdout.readline())
        with closing(Bank(socket)) as second:
            assert not second.feeds() and second.put("a", "new", frame(1)).place != place
        first.kill()
    with closing(Bank(socket)) as third:
        assert third.feeds() == ["a"] and third.put("a", "newer", frame(2)).place != place


def test_a_frame_for_which_there_is_no_room_gets_no_ticket(socket):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    program = f"""import numpy, resource, pickapart.broker.lockers as lockers
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, {limits[1]}))
bank = lockers.Bank({socket!r})
print([bool(bank.put("a", "x", numpy.ones(size, "u1"))) or bank.keep_only("a", ()) for size in (200_000, 9, 9)])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[None, True, None]\n"


def test_a_link_to_anything_else_is_not_written_to_and_a_reader_without_one_is_unfit(tmp_path, socket):
    with closing(Bank(socket)) as bank:
        ticket = bank.put("a", "x", frame(1))
    (tmp_path / LINK).unlink()
    with pytest.raises(UnfitError, match="shared memory"):
        take_out(socket, ticket)
    with pytest.raises(UnfitError, match="over TCP"):
        take_out("", ticket)
    with (tmp_path / "document").open("w") as document:
        (tmp_path / LINK).symlink_to(f"/proc/{os.getpid()}/fd/{document.fileno()}")
        with pytest.raises(PermissionError):
            Bank(socket)
        with pytest.raises(UnfitError, match="leads elsewhere"):
            take_out(socket, ticket)
