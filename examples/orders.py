"""Prints three months of a made-up shop's orders as CSV. Usage: orders.py > orders.csv"""

import csv
import sys
from datetime import datetime, timedelta
from itertools import takewhile

from seqtide.local.shop import purchases

START, DAYS = datetime(2026, 1, 1), 91

rows = csv.writer(sys.stdout)
rows.writerow(["user_id", "ordered_at", "product"])
# The simulated shop runs in seconds, and each stands for a day here.
for order in takewhile(lambda order: order["time"] < DAYS, purchases(0, 40, seed=1)):
    time = (START + timedelta(days=order["time"])).isoformat(timespec="seconds")
    rows.writerows([order["customer"], time, product] for product in order["items"])
