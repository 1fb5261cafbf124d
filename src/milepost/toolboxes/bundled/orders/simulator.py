"""Simulated orders: they arrive in waves, then are paid, packed and shipped, or now and then cancelled."""

import heapq
import math
import random
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal

Row = dict[str, object]

SLOTS = 16_000  # over an hour of orders at the busiest, which the dashboard's "this hour" needs
HISTORY_SECONDS = 6_000  # enough to fill every slot, so nothing is left of an earlier run
ORDERS_PER_SECOND = 3.2
TICK_SECONDS = 0.2

REGIONS = {"North America": 38, "Europe": 31, "Asia Pacific": 18, "Latin America": 8, "Middle East": 5}
# Each warehouse's usual seconds from payment to packing, and the seconds between its busy spells.
WAREHOUSES = {"Memphis": (62, 1_900), "Rotterdam": (38, 1_300), "Singapore": (95, 2_700)}
# Price and popularity.
PRODUCTS = {
    "Coffee beans": ("18.50", 30),
    "Paper filters": ("6.90", 18),
    "Travel mug": ("24.00", 15),
    "Pour-over set": ("42.00", 12),
    "Milk frother": ("59.00", 9),
    "Electric kettle": ("89.00", 8),
    "Burr grinder": ("149.00", 6),
    "Espresso maker": ("429.00", 2),
}
FIRST_NAMES = ["Ada", "Amir", "Chloe", "Diego", "Elena", "Hana", "Jonas", "Kofi", "Lena", "Mei", "Noah", "Priya"]
LAST_NAMES = ["Adeyemi", "Berg", "Chen", "Costa", "Haddad", "Kim", "Meyer", "Novak", "Patel", "Rossi", "Sato", "Silva"]


class Shop:
    """Orders as a function of time, so that history and live traffic come from the same code."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._number = 100_000
        self._next_order_at = -math.inf
        self._steps: list[tuple[float, int, Row]] = []  # a heap of time, slot and the order as it will then be

    def advance(self, now: float) -> list[Row]:
        """The orders that changed since the last call, each as it is at `now`."""
        self._next_order_at = max(self._next_order_at, now - HISTORY_SECONDS)
        while self._next_order_at <= now:
            at = self._next_order_at
            self._place(at)
            demand = 1 + 0.22 * _wave(at, 840) + 0.08 * _wave(at, 310)
            self._next_order_at += self._chance.expovariate(ORDERS_PER_SECOND * demand)
        changed = {}
        while self._steps and self._steps[0][0] <= now:
            _, slot, order = heapq.heappop(self._steps)
            changed[slot] = order
        return list(changed.values())

    def _place(self, at: float) -> None:
        chance = self._chance
        self._number += 1
        slot = self._number % SLOTS
        (product,) = chance.choices(list(PRODUCTS), [popularity for _, popularity in PRODUCTS.values()])
        (quantity,) = chance.choices([1, 2, 3, 4], [70, 20, 7, 3])
        warehouse = chance.choice(list(WAREHOUSES))
        order: Row = {
            "slot": slot,
            "order_id": f"SO-{self._number}",
            "customer": f"{chance.choice(FIRST_NAMES)} {chance.choice(LAST_NAMES)}",
            "region": chance.choices(list(REGIONS), list(REGIONS.values()))[0],
            "warehouse": warehouse,
            "product": product,
            "quantity": quantity,
            "amount": str(Decimal(PRODUCTS[product][0]) * quantity),
            "placed_at": _timestamp(at),
        }
        for when, status in self._course(at, warehouse):
            shipped_at = _timestamp(when) if status == "Shipped" else None
            heapq.heappush(self._steps, (when, slot, {**order, "status": status, "shipped_at": shipped_at}))

    def _course(self, placed: float, warehouse: str) -> list[tuple[float, str]]:
        chance = self._chance
        decided = placed + chance.uniform(0.5, 2.5)
        if chance.random() < 0.04:
            return [(placed, "Placed"), (decided, "Cancelled")]
        usual, period = WAREHOUSES[warehouse]
        load = 1 + 0.25 * _wave(placed, period) + 0.08 * _wave(placed, period / 3.7)
        packed = decided + usual * load * chance.uniform(0.8, 1.2)
        return [(placed, "Placed"), (decided, "Paid"), (packed, "Packed"), (packed + chance.uniform(8, 20), "Shipped")]


def simulate(write: Callable[[str, list[Row]], object], stop: threading.Event) -> None:
    """Upserts the recent past at once, then what happens in each tick, until stopped."""
    shop = Shop(random.Random())
    while not stop.is_set():
        if orders := shop.advance(time.time()):
            write("orders", orders)
        stop.wait(TICK_SECONDS)


def _wave(at: float, period: float) -> float:
    return math.sin(math.tau * at / period)


def _timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat()
