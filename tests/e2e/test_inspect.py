"""`inspect` shows statics and objects as a debugger would, by reading alone."""

import json
import re

import pytest

SIMPLE = r"""Shop.Simple = statics of Simple
  Yes = true
  Letter = 'é'
  Small = -128
  Huge = 18446744073709551615
  Native = -7
  Single = 0.1
  Sum = 0.30000000000000004
  Nothing = NaN
  Least = -79228162514264337593543950335
  Cent = 0.010
  Leap = 2024-02-29T13:45:30.1230000Z
  First = 0001-01-01T00:00:00
  Span = -1.02:03:04.5000000
  Id = 00112233-4455-6677-8899-aabbccddeeff
  Some = 3
  None = null
  Lost = Lost
  Unnamed = 7
  Mixed = Vaccine | Heavy | Top
  Bare = None
  Stray = 9
  Targets = Class | Enum
  NoFlags = 7
  Boxed = 12
  BoxedEnum = Shipped
  Null = null
  Nasty = "a\"\\\n\u0000\u001b[2J\u202e😀\ud800"
  PerThread = <thread static, not read>
"""

AUDIT = """Shop.OrderService.Audit = List<Order> @, count 1,200
  [0] = Order @
    Id = 1
    Customer = "customer 1"
    Status = Open
    Total = 19.90
    Paid = null
    Shelf = Point { X = 1, Y = -1 }
    Lines = List<String> @, count 2
  ... 1,199 more
"""

MANY = [
    '  Long = "xxxxxxxx"... length 5,000\n',
    "  Numbers = Int32[] @, count 3\n    [0] = 1\n    [1] = 2\n    [2] = 3\n",
    "    [0,2] = 3\n    [1,0] = 4\n    ... 2 more\n",
    "    [0] = Point { X = 1, Y = 2 }\n    [1] = null\n",
    "  Holes = Dictionary<Int32, Status> @, count 2\n    [1] = Open\n    [3] = Paid\n",
    "  Empty = Dictionary<String, Int32> @, count 0\n  Set",
    '  Set = HashSet<String> @, count 2\n    [0] = "a"\n    [1] = "c"\n',
    "Queue<Int32> @, count 4\n    [0] = 2\n    [1] = 3\n    [2] = 4\n    [3] = 5\n",
    "Stack<Char> @, count 3\n    [0] = 'c'\n    [1] = 'b'\n    [2] = 'a'\n",
    '  Basket = Basket @, count 2\n    _size = "large"\n    [0] = 7\n    [1] = 8\n',
    "    Plain = Point { X = 1, Y = 2 }\n",
    '{ Item1 = Point { X = 3, Y = 4 }, Item2 = "five" }\n',
    '{ Item1 = "two", Item2 = "three" }\n',
    "Status> { key = null, value = Open }\n    Status = Paid\n  OfClass",
    "Status> { key = null, value = Open }\n    Status = Paid\n  Ring",
    "    Next = Link @\n      Number = 2\n      Next = Link @ (shown above)\n",
]


class Inspector:
    def __init__(self, clrbpf, app):
        self.app = app
        self.run = lambda *words, **more: clrbpf("inspect", "-p", app.pid, *words, **more)

    def text(self, *words):
        return re.sub("0x[0-9a-f]+", "@", self.run(*words).stdout)

    def json(self, *words):
        return json.loads(self.run("--json", *words).stdout)

    def refusal(self, *words, status=1):
        run = self.run(*words, expect=status)
        assert not run.stdout
        return run.stderr


def fields(value):
    return {field["name"]: field for field in value["fields"]}


@pytest.fixture
def shop(workload, clrbpf):
    return Inspector(clrbpf, workload("values", 10))


@pytest.mark.sanitize
def test_values_read_as_in_a_debugger(workload, clrbpf, version):
    shop = Inspector(clrbpf, workload("values", version))

    assert shop.text("Simple") == SIMPLE
    assert shop.text("OrderService.Audit", "--elements", 1) == AUDIT
    many = shop.text("Many", "--depth", 3, "--elements", 4, "--chars", 8)
    assert [part for part in MANY if part not in many] == []
    shared = shop.json("Many.Shared", "--elements", 100)
    assert shared["count"] == len(shared["elements"]) == 50
    assert {e["key"]["value"]: fields(e)["X"]["value"] for e in shared["elements"]} == {
        1009 * i * i: i for i in range(50)
    }
    assert shop.json("Shelf<int>.Last")["value"] == 7
    assert shop.json("Shelf<Shop.Link>.Last.Number")["value"] == 8
    address = shop.json("OrderService.Audit[6]")["address"]
    assert shop.json(f"{address}.Customer")["value"] == "customer 7"


def test_names_and_paths(shop):
    for name, value in {
        "Shop.OrderService.Audit[1199].Id": 1200,
        "static OrderService.Audit._size": 1200,
        "OrderService.Limits.Most": 42,
        "Shop.OrderService+Limits.<Most>k__BackingField": 42,
        "Order.Made": 5,
        "Billing.Settings.Region": "us",
        'OrderService.Cache["customer 900"].Lines[1]': "milk",
        "OrderService.Cache[customer 2].Paid.Value": "2026-01-31T09:30:00Z",
        "OrderService.Cache._entries[3].value.Shelf.Y": -4,
        "Many.Holes[3]": "Paid",
        "Many.Set[1]": "c",
        "Many.Wrapped[3]": 5,
        "Many.Grid[1, 2]": 6,
        "Simple.Nasty": 'a"\\\n\0\x1b[2J\u202e😀\ud800',
        "Simple.Huge": 2**64 - 1,
        "Simple.Nothing": "NaN",
        "Simple.None": None,
    }.items():
        assert shop.json(name)["value"] == value, name
    assert "_items" in fields(shop.json("OrderService.Audit", "--raw"))
    assert shop.json("Many.Ring", "--depth", 0)["cut"]
    assert "only until the next GC" in shop.run("Many.Ring").stderr

    shop.app.ask("load_again")
    assert shop.text("Shop.Settings.Region").count('Shop.Settings.Region = "eu"') == 2


def test_what_names_nothing_is_explained(shop):
    inside = int(shop.json("Many.Numbers")["address"], 16) + 8
    for name, *parts in [
        ("Settings.Region", "ambiguous", "Billing.Settings.Region", "Shop.Settings.Region"),
        ("Shelf.Last", "ambiguous", "Shop.Shelf<Int32>.Last", "Shop.Shelf<Link>.Last"),
        ("Unused.Count", "Shop.Unused", "is not loaded"),
        ("audit", "names no loaded type", "Shop.OrderService.Audit"),
        ("OrderService.Adit", "no static field 'Adit'", "Shop.OrderService.Audit"),
        ("Shop.Link", "Shop.Link has no static fields"),
        ("OrderService.Audit[0].Name", "Audit[0] (Order) has no field 'Name'", "Customer"),
        ("OrderService.Audit[1200]", "no element [1200]: its count is 1,200"),
        ("OrderService.Cache[nobody]", "nobody is not among them", '"customer 1"'),
        ("Simple.Null.Length", "Simple.Null is null"),
        ("Simple.Yes[0]", "cannot be read as a collection"),
        ("0x1000", "not in the managed heap"),
        (hex(inside), "not the start of an object"),
    ]:
        refusal = shop.refusal(name)
        assert all(part in refusal for part in parts), refusal
    for words in [(), ("A[1",), ("A..B",), ("0xzz",), ("A", "B"), ("A", "--record", "a"), ("-ia",)]:
        shop.refusal(*words, status=2)


@pytest.mark.sanitize
def test_a_vast_or_broken_heap_is_bounded(shop):
    run = shop.run("Many.Vast", "--elements", 1000)
    assert "this is only a part" in run.stderr and run.stdout.endswith(" more\n")

    shop.app.ask("break")
    broken = fields(shop.json("Broken"))
    assert fields(broken["Wild"])["Next"]["unavailable"] == "unreadable"
    assert broken["Endless"]["unavailable"] == "unreadable"
    assert fields(broken["Overfull"])["_size"]["value"] == 2**31 - 1


def test_objects_that_gcs_keep_moving(shop):
    shop.app.ask("churn")
    for _ in range(10):
        links = shop.json("Moving.Links", "--depth", 3, "--elements", 20)["elements"]
        assert [
            (fields(link)["Number"]["value"], fields(fields(link)["Next"])["Number"]["value"])
            for link in links
        ] == [(i, -i) for i in range(20)]


def test_several_processes(shop, workload, clrbpf):
    other = workload("values", 8)
    both = f"{shop.app.pid},{other.pid}"

    lines = clrbpf("inspect", "-p", both, "--json", "Entity.Made").events("value", value=5)
    assert {line["pid"] for line in lines} == {shop.app.pid, other.pid}
    assert "one process" in clrbpf("inspect", "-p", both, "0x1000", expect=1).stderr
