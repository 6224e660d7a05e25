"""A theorem about a shape never covers a trace that Z3 would not prove by itself."""

from random import Random

import pytest
from support.differential import PROVER, draw
from support.random_policies import random_trace
from support.traces import answered, call, result, trace, user

from policyc.common.diagnostics import Source
from policyc.policylang.decision import decide
from policyc.policylang.loader import model_of
from policyc.solver.cell_proofs import shape_theorems
from policyc.solver.encode.encoding import Encoder
from policyc.solver.encode.terms import iff
from policyc.solver.prover import Limits, Prover
from policyc.solver.worlds.pinned import PinnedWorld
from policyc.traces.readers.chat import read_trace

MODEL = model_of(
    Source(
        "p.policy",
        """
        tool look(id: string) -> { root: string, cap: int, note: string }
        tool take(path: string, n: int)
        tool pay(n: int)
        axis a on take {
          require latest l in history.look where l.args.id != "skip":
            args.path under l.result.root and args.n <= l.result.cap
        }
        axis b on pay { require 3 * args.n < 10 }
        """,
    )
)
STATUS = call("status")


def proves(theorems, model, document, allowed):
    def claim(symbols, shape):
        return iff(Encoder(model, PinnedWorld(symbols, shape)).allowed(), allowed)

    return theorems.instance(allowed, read_trace(document), claim) is not None


def taking(path="srv/a", root="srv", n=1, cap=5, id="x", note=""):
    seen = {"root": root, "cap": cap, "note": note}
    return trace(answered("look", seen, id=id), call("take", path=path, n=n))


def test_one_theorem_serves_every_instance(monkeypatch):
    prover = Prover(Limits())
    theorems = shape_theorems.Shapes(prover, MODEL)
    assert proves(theorems, MODEL, taking(), True)
    monkeypatch.setattr(prover, "check", None)
    monkeypatch.setattr(prover, "symbols", None)
    assert proves(theorems, MODEL, taking("etc/b/c", "etc", 7, 90, "y", "Other words."), True)


@pytest.mark.parametrize(
    "change", [{"path": "srvx/a"}, {"path": "srv/../a"}, {"n": 6}, {"id": "skip"}]
)
def test_a_trace_that_breaks_a_side_condition_is_no_instance(change):
    theorems = shape_theorems.Shapes(Prover(Limits()), MODEL)
    assert proves(theorems, MODEL, taking(), True)
    assert not proves(theorems, MODEL, taking(**change), True)
    assert proves(theorems, MODEL, taking(**change), False)


@pytest.mark.parametrize("allowed", [True, False])
def test_a_call_with_a_fault_in_its_arguments_is_no_instance(allowed):
    assert not proves(shape_theorems.Shapes(Prover(Limits()), MODEL), MODEL, taking(n="1"), allowed)


def test_where_the_order_of_numbers_does_not_settle_it_there_is_no_theorem():
    theorems = shape_theorems.Shapes(Prover(Limits()), MODEL)
    assert not proves(theorems, MODEL, trace(call("pay", n=4)), True)
    assert not proves(theorems, MODEL, trace(call("pay", n=2)), False)


def test_on_random_policies_no_theorem_gives_the_wrong_decision():
    proved = 0
    for rng in map(Random, range(48)):
        model, text = draw(rng, depth=2)
        theorems = shape_theorems.Shapes(PROVER, model)
        for _ in range(12):
            document = random_trace(rng, damaged=rng.random() < 0.3, length=rng.randint(0, 4))
            if (events := read_trace(document)).gated.tool in model.covered:
                allowed = decide(model, events).allowed
                assert not proves(theorems, model, document, not allowed), (text, document)
                proved += proves(theorems, model, document, allowed)
    assert proved > 90


@pytest.mark.parametrize(
    ("rule", "allowed", "denied"),
    [
        ("exists s in attempts.status: s.index == 0", [STATUS], [user("Hello."), STATUS]),
        ("size(history.status) == 1", [STATUS, result("up")], [STATUS, result("Error: down")]),
        (
            'exists s in history.status: s.result == "up"',
            [STATUS, result("up")],
            [STATUS, result("down")],
        ),
    ],
)
def test_what_a_rule_can_tell_apart_is_in_the_shape(rule, allowed, denied):
    text = f"tool status() -> string tool go() axis a on go {{ require {rule} }}"
    model = model_of(Source("p.policy", text))
    theorems = shape_theorems.Shapes(Prover(Limits()), model)
    assert proves(theorems, model, trace(*allowed, call("go")), True)
    assert not proves(theorems, model, trace(*denied, call("go")), True)


@pytest.mark.parametrize(
    ("rule", "args"),
    [
        ("args.n != 3", {"n": 3}),
        ("forall t in args.tags: t.value != args.a", {"a": "x", "tags": {"k": "x"}}),
    ],
)
def test_a_value_that_equals_a_literal_is_not_taken_to_differ(rule, args):
    text = f"tool go(n: int, a: string, tags: map<string>) axis a on go {{ require {rule} }}"
    model = model_of(Source("p.policy", text))
    assert not proves(
        shape_theorems.Shapes(Prover(Limits()), model), model, trace(call("go", **args)), True
    )


EARLIER = model_of(
    Source(
        "p.policy",
        """
        tool ask(id: string) -> { ok: bool }
        tool lock(id: string, wait: duration?)
        tool close(id: string)
        allow ask
        axis asked on lock {
          require exists a in history.ask: a.args.id == args.id and a.result.ok and a.time < now
          require not exists m in messages.user: m.text == "Stop." and m.time < now
          require not exists a in attempts.ask: a.index == 4
        }
        axis locked on close { require exists l in granted.lock: l.args.id == args.id }
        """,
    )
)


def locking(*, id="x", ok=True, times=(1, 2, 3, 4, 5), pause=(), **args):
    """`close` is allowed only if `lock`, which has no result, was."""
    steps = [*answered("ask", {"ok": ok}, id=id), call("lock", id=id, **args), user("Stop.")]
    steps = [
        step | ({"timestamp": f"2026-03-01T09:0{minute}:00Z"} if minute else {})
        for step, minute in zip([*steps, call("close", id=id)], times, strict=True)
    ]
    return trace(*pause, *steps, now="2026-03-01T09:00:00Z")


def test_one_theorem_serves_rules_on_times_and_granted_calls(monkeypatch):
    prover = Prover(Limits())
    theorems = shape_theorems.Shapes(prover, EARLIER)
    assert proves(theorems, EARLIER, locking(), True)
    monkeypatch.setattr(prover, "check", None)
    monkeypatch.setattr(prover, "symbols", None)
    assert proves(theorems, EARLIER, locking(id="y", times=(2, 4, 6, 8, 9)), True)


@pytest.mark.parametrize(
    "change",
    [
        {"ok": False},
        {"times": (1, 3, 2, 4, 5)},
        {"times": (1, 2, 2, 4, 5)},
        {"times": (1, None, 3, 4, 5)},
        {"times": (1, 2, None, 4, 5)},
        {"pause": [{"role": "system", "content": "Wait."}] * 4},
        {"pause": [user("Stop.") | {"timestamp": "2026-03-01T09:00:00Z"}]},
        {"force": True},
        {"wait": "soon"},
    ],
)
def test_all_that_decided_an_earlier_call_is_in_the_shape(change):
    theorems = shape_theorems.Shapes(Prover(Limits()), EARLIER)
    assert proves(theorems, EARLIER, locking(), True)
    assert proves(theorems, EARLIER, locking(times=(1, 1, 3, 4, 5)), True)
    assert not decide(EARLIER, read_trace(locking(**change))).allowed
    assert not proves(theorems, EARLIER, locking(**change), True)
