"""Writes churn.csv: simulated customers, with a champion's and a challenger's probability of churn."""

import csv
from pathlib import Path

import numpy as np

SIZE = 3000
random = np.random.default_rng(7)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return (1 / (1 + np.exp(-log_odds))).round(4)


age = random.normal(44, 13, SIZE).clip(18, 90).astype(int)
tenure = random.integers(1, 121, SIZE)
calls = random.poisson(1.2, SIZE)
balance = (random.lognormal(8, 1, SIZE) * (random.random(SIZE) > 0.3)).round(2)
plan = random.choice(["basic", "plus", "premium"], SIZE, p=[0.5, 0.3, 0.2])
known = -0.2 - 0.02 * tenure - 0.015 * (age - 44) - 0.5 * (plan == "plus") - 1.1 * (plan == "premium")
truth = known + 0.55 * (calls - 1.2) - 0.00003 * balance
columns = {
    "customer": np.arange(1, SIZE + 1),
    "month": [f"2026-{month:02}-01" for month in random.integers(1, 7, SIZE)],
    "region": random.choice(["north", "south", "west"], SIZE),
    "plan": plan,
    "age": age,
    "tenure": tenure,
    "calls": calls,
    "balance": balance,
    "p": probability(0.92 * known - 0.1),
    "challenger": probability(truth + random.normal(0, 0.2, SIZE)),
    "churn": (random.random(SIZE) < probability(truth)).astype(int),
}
with Path(__file__).with_name("churn.csv").open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
