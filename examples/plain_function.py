"""Finds the orders that a rewritten function prices differently. Run it as `python plain_function.py [DATA_DIR]`."""

import sys
from dataclasses import dataclass
from decimal import Decimal

import crucible

engine = crucible.Engine(sys.argv[1] if len(sys.argv) > 1 else "crucible-data")


@dataclass
class Quote:
    items: int
    total: Decimal


def new_price(amounts: list[Decimal]) -> Quote:
    total = sum(amounts, Decimal(0))
    return Quote(len(amounts), total * Decimal("0.9") if total > 100 else total)


@engine.experiment("pricing", contenders={"rewrite": new_price})
def price(amounts: list[Decimal]) -> Quote:
    total = Decimal(0)
    for amount in amounts:
        total += amount
    if total >= 100:
        total -= total / 10
    return Quote(len(amounts), total)


for number in range(1000):
    price([Decimal(number % 100), Decimal(25)])

price.tap.flush()
rewrite = price.tap.summary().targets[1]
print(f"{rewrite.name}: {rewrite.matched} matched, {rewrite.mismatched} mismatched")
for difference in rewrite.differences:
    print(f"  {difference.path} differed {difference.count} times")
