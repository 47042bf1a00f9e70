"""The Celery app. A message says only that its queue has work, so losing or repeating one is harmless."""

from typing import Any

from celery import Celery

from limbwise_worker.settings import Settings

TASK = "limbwise.run_job"

_TIMEOUT_S = 3


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.app = Celery("limbwise", set_as_current=False)
        self.app.conf.update(
            _connection(settings),
            task_ignore_result=True,
            task_publish_retry=False,  # The sweep tries again, and no client waits for it.
            # With both of these, a busy worker holds no job that an idle one could run.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
        )

    def publish(self, queue: str) -> None:
        with self.app.connection_for_write() as connection:
            self.app.send_task(TASK, queue=queue, connection=connection)

    def depth(self, queue: str) -> int:
        """How many messages wait. Raises where the broker cannot be reached."""
        with self.app.connection_for_write() as connection:
            return connection.default_channel.queue_declare(queue, durable=True, auto_delete=False).message_count


def _connection(settings: Settings) -> dict[str, Any]:
    url, transport = settings.broker_url, None
    options: dict[str, Any] = {"max_retries": 0, "socket_connect_timeout": _TIMEOUT_S, "socket_timeout": _TIMEOUT_S}
    if not url:
        folder = str(settings.private_folder("queue"))
        url, transport = "localhost", "limbwise_worker.folder_transport:Transport"
        options = {"data_folder_in": folder, "data_folder_out": folder, "polling_interval": 0.05}
    # Not `broker_url`, which another project's CELERY_BROKER_URL would override.
    urls = {"broker_read_url": url, "broker_write_url": url}
    return urls | {"broker_transport": transport, "broker_transport_options": options}
