"""Made-up events for each recipe of docs/recipes.md, with the same events written plainly.

A recipe's function takes one visit, and gives the records that its source would write and the plain event.
"""

import csv
import json
import random
import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

START = datetime(2026, 3, 1, 10, tzinfo=UTC)
WINDOWS = {"window_length": "1m", "window_count": 4, "top": 10, "max_length": 3}


class Visit(NamedTuple):
    user: int
    time: datetime
    skus: list[str]

    @property
    def is_signed_in(self):
        return self.user % 3 > 0

    def plain(self, customer, items):
        return {"customer": customer, "time": self.time.isoformat(), "items": items}


def visits(count=300):
    rng, skus = random.Random(7), ["TENT", "STOVE", "MAP", "ROPE", "LAMP"]
    return [
        Visit(
            rng.randrange(20), START + timedelta(seconds=2 * number), rng.sample(skus, rng.choice([1, 1, 2]))
        )
        for number in range(count)
    ]


def segment(visit):
    who = {"userId": visit.user} if visit.is_signed_in else {}
    who |= {"anonymousId": f"anon-{visit.user}", "timestamp": f"{visit.time:%FT%T}.000Z", "type": "track"}
    products = [{"sku": sku, "price": 9.5} for sku in visit.skus]
    event = "Order Completed" if products[1:] else "Product Viewed"
    properties = {"products": products} if products[1:] else products[0]
    records = [
        who | {"type": "page", "properties": {"path": "/"}},
        who | {"event": "Signed Up"},
        who | {"event": event, "properties": properties},
    ]
    customer = visit.user if visit.is_signed_in else who["anonymousId"]
    return records, visit.plain(customer, [f"{event}:{sku}" for sku in visit.skus])


def ga4(visit):
    row = {
        "user_pseudo_id": f"{visit.user}.1772",
        "event_timestamp": f"{visit.time.timestamp():.0f}000000",
        "event_params": [{"key": "ga_session_id", "value": {"int_value": "5"}}],
    }
    name = "purchase" if visit.skus[1:] else "view_item"
    records = [
        row | {"event_name": "page_view", "items": []},
        row | {"event_name": name, "items": [{"item_id": sku, "quantity": "1"} for sku in visit.skus]},
    ]
    return records, visit.plain(row["user_pseudo_id"], [f"{name}:{sku}" for sku in visit.skus])


def snowplow(visit):
    row = {"user_id": f"u{visit.user}" if visit.is_signed_in else None, "domain_userid": f"d{visit.user}"}
    row["derived_tstamp"] = f"{visit.time:%FT%T}.000Z"
    vendor, action = (
        "com_snowplowanalytics_snowplow_ecommerce",
        "transaction" if visit.skus[1:] else "product_view",
    )
    shopping = {
        "event_name": "snowplow_ecommerce_action",
        f"unstruct_event_{vendor}_snowplow_ecommerce_action_1": {"type": action},
        f"contexts_{vendor}_product_1": [{"id": sku, "category": "camping"} for sku in visit.skus],
    }
    plain = visit.plain(row["user_id"] or row["domain_userid"], [f"{action}:{sku}" for sku in visit.skus])
    return [row | {"event_name": "page_ping"}, row | shopping], plain


def debezium(visit):
    micros = int(visit.time.timestamp()) * 10**6
    lines = [{"customer_id": visit.user, "sku": sku, "created_at": micros} for sku in visit.skus]
    old = lines[0] | {"created_at": micros - 86_400 * 10**6}
    records = [{"op": "c" if visit.is_signed_in else "r", "before": None, "after": line} for line in lines]
    records += [
        {"op": "u", "before": old, "after": old | {"sku": "CHANGED"}},
        {"op": "d", "before": lines[0], "after": None},
    ]
    return records, visit.plain(visit.user, visit.skus)


def shopify(visit):
    local = visit.time.astimezone(timezone(timedelta(hours=-4)))
    order = {
        "Name": f"#{visit.time:%M%S}",
        "Email": f"c{visit.user}@example.com",
        "Created at": f"{local:%F %T %z}",
    }
    guest = {"Name": f"#G{visit.time:%M%S}", "Email": "", "Created at": order["Created at"]}
    lines = [
        {"Lineitem name": sku.title(), "Lineitem sku": "" if sku == "MAP" else sku} for sku in visit.skus
    ]
    records = [order | line for line in lines] + [guest | {"Lineitem name": "Gift", "Lineitem sku": "GIFT"}]
    return records, visit.plain(order["Email"], ["Map" if sku == "MAP" else sku for sku in visit.skus])


def web_logs(visit):
    line = {
        "remote_addr": f"192.0.2.{visit.user // 2}",
        "http_user_agent": "Firefox" if visit.user % 2 else "",
        "time_iso8601": visit.time.isoformat(),
        "request_method": "GET",
        "status": "200",
    }
    page = f"/{visit.skus[0].lower()}"
    records = [
        line | {"request_uri": f"{page}/{visit.time:%S}-blue/reviews/{visit.user}?ref=/mail/1"},
        line | {"request_uri": "/app.js?v=2"},
        line | {"request_uri": "/gone", "status": "404"},
        line | {"request_uri": "/cart", "request_method": "POST"},
    ]
    return records, visit.plain(
        f"{line['remote_addr']} {line['http_user_agent']}", [f"{page}/:id/reviews/:id"]
    )


RECIPES = {
    "Segment": segment,
    "GA4": ga4,
    "Snowplow": snowplow,
    "Debezium": debezium,
    "Shopify": shopify,
    "Web logs": web_logs,
}


def documented():
    """The text of each recipe's seqtide.toml, by its heading."""
    page = (Path(__file__).parents[1] / "docs/recipes.md").read_text("utf-8")
    return dict(re.findall(r"^## ([^\n]+)$.*?^```toml\n(.*?)^```", page, re.M | re.S))


def events(name):
    """A recipe's records, and its plain events."""
    made = list(map(RECIPES[name], visits()))
    return [record for records, _ in made for record in records], [plain for _, plain in made]


def export(name, records, folder):
    """The path of a file of `records`, as the recipe's source saves them."""
    path = folder / ("export.csv" if name == "Shopify" else "export.jsonl")
    with path.open("w", newline="") as file:
        if name == "Shopify":
            writer = csv.DictWriter(file, records[0])
            writer.writeheader()
            writer.writerows(records)
        else:
            file.writelines(json.dumps(record) + "\n" for record in records)
    return path
