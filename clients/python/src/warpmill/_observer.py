"""Looks at a daemon without becoming one of its clients."""

from typing import Self

from warpmill._address import Address
from warpmill._channel import PATIENCE_SECONDS, Channel, explain
from warpmill._credentials import Credentials
from warpmill._errors import Error, UnavailableError
from warpmill._reports import DaemonState, daemon_state


class Observer:
    """Opens no workspace, so it counts in no figure and works for a tenant that is at its quota.

    It keeps its connection, so that behind a load balancer it goes on seeing one daemon.
    """

    def __init__(self, address: Address, credentials: Credentials) -> None:
        self.address = address.text
        self._where = address
        self._credentials = credentials
        self._channel: Channel | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._hang_up()

    def describe(self) -> DaemonState:
        if self._channel is not None:
            try:
                return daemon_state(self._channel.describe())
            except Error:
                self._hang_up()  # The daemon may have restarted, and be back already.
        try:
            self._channel = Channel(self._where, self._credentials, PATIENCE_SECONDS)
            return daemon_state(self._channel.describe())
        except UnavailableError as error:
            self._hang_up()
            raise explain(self._where, self._credentials, error) from None

    def _hang_up(self) -> None:
        if self._channel is not None:
            self._channel.close()
            self._channel = None
