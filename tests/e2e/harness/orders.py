"""The service of tests/workloads/orders.cs, with its downstream."""

from typing import Any, Callable, Dict

from .load import Load
from .workload import Workload, unique_name


def port_of(url: str) -> int:
    return int(url.rpartition(":")[2])


class Orders:
    def __init__(self, workload: Callable[..., Workload], load: Callable[..., Load], version: int,
                 **options: Any):
        """`options` are those of the fixture `workload`, for the service."""
        self.pricing = workload("orders", version, name=unique_name("pricing"), wait=False)
        self.service = workload("orders", version, **options)
        self.pricing.wait_until_ready()
        pricing_url: str = self.pricing.ask("pricing")["result"]
        self.url: str = self.service.ask("start", pricing_url)["result"]
        self.port, self.pricing_port = port_of(self.url), port_of(pricing_url)
        self._load = load
        self.load(connections=1, count=2).finish()

    def begin(self, incident: str) -> None:
        self.service.ask("begin", incident)

    def end(self, incident: str) -> None:
        self.service.ask("end", incident)

    def load(self, **options: Any) -> Load:
        return self._load(self.url, "GET /orders", **options)

    def truth(self) -> Dict[str, int]:
        counters: Dict[str, int] = self.service.ask("truth")["result"]
        return counters
