import subprocess
from contextlib import closing

import pytest

from pickapart.broker.connection import BrokerError, connect
from pickapart.records.errors import UsageError
from support.links import Link
from support.programs import free_port, need
from support.rig import Rig, numbers_in
from support.service import RedisServer, fetch, wait_until

PASSWORD = "hunter2/with?odd#signs"


def test_tls_and_a_password_from_the_environment_work_and_the_password_shows_nowhere(tmp_path, monkeypatch, caplog):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([need("openssl"), *request.split(), *names], check=True, capture_output=True)
    need("redis-server")
    tls = "--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"
    monkeypatch.setenv("PICKAPART_REDIS_PASSWORD", PASSWORD)
    with Rig(tmp_path, "--requirepass", PASSWORD, *tls) as rig:
        with pytest.raises(BrokerError, match="certificate verify failed"):
            connect(f"rediss://127.0.0.1:{port}").check()
        rig.use_server(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
        rig.add_files(range(3))
        recorder = rig.start("record", rig.path)
        address = recorder.await_words(r"serving (\S+)")[1]
        rig.work(), rig.produce().result()
        assert numbers_in(rig.results()) == [0, 1, 2]
        rig.redis.kill()
        recorder.await_words("cannot be reached")
        shown = fetch(f"{address}/metrics") + recorder.output + caplog.text + repr(rig.results()) + repr(rig.overview())
    assert "pickapart_redis_up 0" in shown and "hunter2" not in shown


def test_a_wrong_password_is_one_line_that_does_not_show_it():
    with RedisServer("--requirepass", "right") as redis:
        with pytest.raises(UsageError, match="wants another password") as raised:
            connect(redis.url.replace("//", "//:hunter2@")).check()
        with pytest.raises(UsageError, match="wants another password"):
            redis.server.check()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:1",
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2/x@127.0.0.1:1",
        "redis://:12#hunter2@127.0.0.1:1",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1:1/zero",
        "redis://:hunter2@127.0.0.1:1?colour=red",
    ],
)
def test_a_malformed_url_is_refused_without_quoting_it(url):
    with pytest.raises(UsageError, match="must look like") as raised:
        connect(url)
    assert "hunter2" not in str(raised.value)


def test_a_connection_that_the_server_closed_while_it_was_idle_costs_nothing(monkeypatch):
    monkeypatch.setattr("pickapart.broker.connection.STALE_S", 0)
    with RedisServer() as redis:
        redis.server.call("PING")
        wait_until(lambda: redis.client.client_kill_filter(_type="normal"))
        assert redis.server.call("PING") == b"PONG"


def test_a_frame_that_takes_longer_to_send_than_the_timeout_and_a_lease_gets_through(rig):
    side, seconds = 8000, 4.5
    rig.add_files([7], side=side)
    rig.work(), rig.record()
    with Link(rig.redis.port, side**2 / seconds) as link, closing(connect(f"{link.url}?socket_timeout=3")) as slow:
        producer = rig.produce(server=slow)
        wait_until(lambda: rig.status().producer)
        wait_until(lambda: not rig.status().producer or rig.status().in_flight or rig.count())
        assert rig.status().in_flight or rig.count(), "the lease ran out"
        producer.result()
    assert numbers_in(rig.results()) == [7]
