"""Pick orders for robots and PLCs. No publisher ever waits for its subscribers."""

from typing import Protocol

from pickapart.config.conveyor import PublishSettings
from pickapart.records.picking import PickOrder


class Publisher(Protocol):
    name: str

    def send(self, order: PickOrder) -> bool:
        """Whether the order is on its way to anyone."""

    def subscribers(self) -> int:
        """Connected clients, or 1 for a connected broker. Call it now and then: it also tends the connections."""

    def close(self) -> None: ...


def open_publishers(feed: str, settings: PublishSettings) -> list[Publisher]:
    """Raises UsageError for settings that cannot work. An absent broker is waited for in the background."""
    from pickapart.publishing.mqtt import MqttPublisher, parse_broker, topic_of
    from pickapart.publishing.tcp import TcpPublisher

    publishers: list[Publisher] = []
    broker, topic = parse_broker(settings.mqtt) if settings.mqtt else None, topic_of(feed, settings)
    if settings.tcp:
        publishers.append(TcpPublisher(settings.tcp_host, settings.tcp))
    if broker:
        publishers.append(MqttPublisher(broker, topic))
    return publishers
