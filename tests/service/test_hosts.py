"""Workers on other hosts. Each host is a network namespace, made here and joined only to the server's."""

import subprocess
import sys
import tempfile

import pytest

from pickapart.service.server import server_program
from support import stand_in
from support.programs import missing, need
from support.rig import numbers_in
from support.service import Process, wait_until
from support.stand_in import Cue

PASSWORD = "between-hosts"


class Host:
    def __init__(self, rig, *making):
        self._rig = rig
        holder = rig.enter_context(Process(*making, "sh", "-c", "echo made; exec sleep 600"))
        holder.await_words("made")
        self.pid = holder.pid
        self.inside = "nsenter", "--target", str(self.pid), "--user", "--net", "--preserve-credentials"

    def ip(self, words):
        subprocess.run([*self.inside, "ip", *words.split()], check=True)

    def start(self, *command):
        return self._rig.enter_context(Process(*self.inside, *command))


@pytest.fixture
def hub(rig):
    """A host whose Redis the test reaches by a unix socket, and other hosts only over their cables."""
    making = need("unshare"), "--user", "--map-root-user", "--net"
    need("ip"), need("nsenter")
    if subprocess.run([*making, "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        missing("this user cannot make network namespaces")
    hub, socket = Host(rig, *making), f"{rig.enter_context(tempfile.TemporaryDirectory())}/hub.sock"
    settings = "--port", 6400, "--unixsocket", socket, "--requirepass", PASSWORD, "--save", ""
    hub.start(server_program(), *settings).await_words("(?i)ready to accept")
    rig.use_server(f"unix://:{PASSWORD}@{socket}")
    return hub


def join(rig, hub, number):
    """A new host, with a worker of each stage that is given nothing but the URL."""
    host = Host(rig, *hub.inside, "unshare", "--net")
    hub.ip(f"link add cable{number} type veth peer name cable netns {host.pid}")
    for end, device, address in ((hub, f"cable{number}", 1), (host, "cable", 2)):
        end.ip(f"address add 192.0.2.{4 * number + address}/30 dev {device}")
        end.ip(f"link set {device} up")
    url = f"redis://:{PASSWORD}@192.0.2.{4 * number + 1}:6400/0"
    command = sys.executable, "-P", stand_in.__file__, "worker"
    return [host.start(*command, stage, url, rig.folder) for stage in ("segmentation", "fibers")]


def test_hosts_join_are_cut_off_and_leave_in_the_middle_of_a_run(rig, hub):
    rig.add_files(range(10)), rig.add_files([10], Cue.WAIT), rig.add_files(range(11, 20))
    rig.record(), rig.produce(once=False)
    first = join(rig, hub, 1)
    wait_until(rig.tries)
    second = join(rig, hub, 2)
    rig.results(count=19)
    hub.ip("link set cable1 down")
    (rig.folder / "go").touch()
    rig.results(count=20)
    assert sorted(rig.tries()) == sorted([first[1].pid, second[1].pid])
    hub.ip("link set cable1 up")
    assert [worker.stop() for worker in second] == [0, 0]
    rig.add_files(range(20, 30))
    assert numbers_in(rig.results(count=30)) == list(range(30))
    assert not any(PASSWORD in worker.output for worker in first + second)
