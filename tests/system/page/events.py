"""What the page is shown: shoppers whose names are awkward as text, and the demo's shop."""

from itertools import takewhile

from seqtide.local.shop import purchases
from workloads import START, shoppers

SCRIPT, IMAGE = "</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>"
FORMULA = "=1+1" + "W" * 4000
NAMES = {"i0": SCRIPT, "i1": FORMULA, "i2": "i2\n" * 50, "i3": IMAGE}
EVENTS = [
    event | {"customer": f"<b>{event['customer']}</b>", "items": [NAMES.get(x, x) for x in event["items"]]}
    for event in shoppers(7, 900, 480, customers=60)
]
QUERY = {"top": 10, "max_length": 3}
SETTINGS = QUERY | {"window_length": "1m", "window_count": 4}
LAST_HORIZON = [event for event in EVENTS if event["time"] >= START + 240]
SHOP = list(takewhile(lambda event: event["time"] < START + 38, purchases(START, 60, seed=1)))
SHOP_SETTINGS = {"window_length": "5s", "window_count": 4, "top": 6, "max_length": 3}
