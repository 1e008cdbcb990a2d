"""Picks as JSON on TOPIC/picks, and a retained `online` or `offline` on TOPIC/availability."""

import importlib.util
import logging
import os
import sys
import threading
from contextlib import suppress
from typing import Any

import msgspec

from pickapart.config.conveyor import PublishSettings
from pickapart.config.urls import Address, parse_address
from pickapart.records.errors import UsageError
from pickapart.records.picking import PickOrder

PASSWORD_VARIABLE = "PICKAPART_MQTT_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 10
LONGEST_RETRY_S = 2
MAX_WAITING = 1_000
FAREWELL_S = 2.0

log = logging.getLogger(__name__)


def parse_broker(url: str) -> Address:
    if importlib.util.find_spec("paho") is None:
        raise UsageError("publishing over MQTT needs an extra: pip install 'pickapart[mqtt]'")
    broker = parse_address(url, PORTS)
    if broker.rest.strip("/"):
        raise UsageError("the MQTT URL must end after the host or the port: set `topic` for the topic")
    return broker


def topic_of(feed: str, settings: PublishSettings) -> str:
    topic = (settings.topic or f"pickapart/{feed}").rstrip("/")
    if not topic or topic.startswith("$") or not topic.isprintable() or set(topic) & set("+#"):
        raise UsageError(f"the MQTT topic {topic!r} must be plain text with no + or #, and not start with $")
    return topic


class Connection:
    """Keeps a client connected, in a thread of its own."""

    def __init__(self, broker: Address, availability: str | None = None) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.broker, self.availability = broker, availability
        self.problem: str | None = None
        self.answered = threading.Event()
        """Set when the first try has succeeded or failed."""
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        if broker.user:
            client.username_pw_set(broker.user, broker.password or os.environ.get(PASSWORD_VARIABLE))
        if broker.scheme == "mqtts":
            client.tls_set()
        if availability:
            client.will_set(availability, "offline", qos=1, retain=True)
        client.max_queued_messages_set(MAX_WAITING)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = self._on_failure
        client.connect_async(broker.host, broker.port, KEEPALIVE_S)
        client.loop_start()

    def close(self) -> None:
        self.client.on_disconnect = None
        if self.availability and self.client.is_connected():
            with suppress(RuntimeError, ValueError):  # the connection has just gone, and the will says the same
                self.client.publish(self.availability, "offline", qos=1, retain=True).wait_for_publish(FAREWELL_S)
        self.client.disconnect()
        self.client.loop_stop()

    def _on_connect(self, client: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._note(f"it refuses the connection: {reason}")
            return
        if self.availability:
            client.publish(self.availability, "online", qos=0, retain=True)  # QoS 1 would wait behind a full queue
        self.problem = None
        self.answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        self._note(self.problem or "the connection was lost")

    def _on_failure(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error, and passes none
        self._note(getattr(error, "strerror", None) or str(error))

    def _note(self, problem: str) -> None:
        if problem != self.problem and self.availability:
            log.warning("MQTT broker %s: %s; trying again", self.broker, problem)
        self.problem = problem
        self.answered.set()


class MqttPublisher:
    """While the broker is away, up to MAX_WAITING picks wait for it."""

    name = "mqtt"

    def __init__(self, broker: Address, topic: str) -> None:
        self._connection, self._topic = Connection(broker, f"{topic}/availability"), f"{topic}/picks"

    def send(self, order: PickOrder) -> bool:
        from paho.mqtt.enums import MQTTErrorCode

        sent = self._connection.client.publish(self._topic, msgspec.json.encode(order), qos=1)
        return sent.rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def subscribers(self) -> int:
        return int(self._connection.client.is_connected())

    def close(self) -> None:
        self._connection.close()
