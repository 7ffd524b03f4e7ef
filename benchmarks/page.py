"""What the page costs the server: the operator's list, and a tablet's status."""

import json
import os
import tempfile
import time
from statistics import median

import httpx

from mirepoix import client
from mirepoix.client import Client
from mirepoix.logs import configure_logging
from mirepoix.runner.server import Server
from mirepoix.settings import LogSettings, Settings

SIZES = (10, 1000, 10_000)
CALLS = 21


def cost_ms(url: str, method: str, request: dict[str, object]) -> float:
    """The median CPU time of the whole process, which holds the guard and this client too."""
    costs = []
    with httpx.Client(base_url=f"{url}/v1/GatewayService/", timeout=60) as http:
        for _ in range(CALLS):
            start = time.process_time()
            http.post(method, json=request).raise_for_status()
            costs.append(time.process_time() - start)
    return round(1000 * median(costs), 1)


def main() -> None:
    configure_logging(LogSettings(level="error"))
    ports = dict.fromkeys(("port", "metrics_port", "http_port"), 0)
    with tempfile.TemporaryDirectory() as home:
        os.environ["MIREPOIX_HOME"] = home
        settings = Settings.from_sections({"server": ports})
        with Server(["gateway", "guard"], settings) as server, Client(server.address) as gateway:
            gateway.wait_until_ready()
            assert server.url
            for size in SIZES:
                # One in a hundred is in alarm.
                pans = ({"pan": (20 if each % 100 else 330, "°C")} for each in range(size))
                gateway.ingest(*(client.readings(f"k{at}", pan) for at, pan in enumerate(pans)))
                while not gateway.status(f"k{size - 1}").kitchens[0].sensors:
                    time.sleep(0.5)
                figures = {
                    "kitchens": size,
                    "list_ms": cost_ms(server.url, "ListKitchenSummaries", {}),
                    "status_ms": cost_ms(
                        server.url, "GetStatus", {"kitchen": "k1", "page_size": 1}
                    ),
                }
                print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
