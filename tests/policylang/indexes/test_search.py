"""Indexed quantifiers give the evaluator's answers, and read few members to do so."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from support import differential_fast
from support.differential_fast import fast_agrees
from support.traces import assistant, result, tool_call, trace, user

from policyc.common.diagnostics import Source
from policyc.policylang.indexes import postings, search, window
from policyc.policylang.loader import model_of
from policyc.policylang.runtime.program import Program
from policyc.policylang.runtime.state import decide_each
from policyc.traces.readers.chat import read_trace

TOOLS = """
tool look(id: string, cc: string?)
  -> { note: string, ids: list<string>, rows: list<{ a: string, b: string }> }
tool pay(id: string, amount: decimal, text: string, ids: list<string>) -> { at: time }
allow look
"""
WINDOW = "now - p.time < 100s"
RULES = [
    "exists m in messages.user: m.text mentions args.id",
    "exists m in messages.user: m.text contains args.id",
    "forall m in messages.user: not m.text ends_with args.id",
    'latest m in messages.user where m.text mentions args.id: m.text contains "yes"',
    "count(l in history.look where l.result.note contains args.id) == 1",
    "not exists l in history.look: args.text contains l.args.id",
    "forall l in history.look: not args.text mentions l.args.id",
    "exists l in history.look: args.id in l.result.ids",
    "exists l in history.look: l.args.id in args.ids",
    "exists l in history.look: exists r in l.result.rows: r.a == args.id or r.b == args.id",
    "forall l in history.look: forall r in l.result.rows: r.a != args.id and r.b != args.id",
    "forall p in granted.pay: p.args.id != args.id",
    f"count(p in granted.pay where {WINDOW}) < 3",
    f"count(p in attempts.pay where {WINDOW} and p.args.id == args.id) < 1",
    "sum(p in attempts.pay where p.time + 1d > now and p.time <= now: p.args.amount) < 90",
    "count(p in attempts.pay where not p.time >= now - 30s) < 6",
    "forall p in granted.pay: now - p.time >= 20s",
    f"exists p in history.look where {WINDOW}: p.result.note mentions args.id",
    f"latest p in history.look where {WINDOW} and p.args.id == args.id: size(p.result.ids) > 0",
    "latest l in history.look: exists p in attempts.pay: p.index > l.index - 9",
    "exists g in granted.look: g.result.note mentions args.id",
    "exists g in granted.look: exists r in g.result.rows: r.a == args.id",
    'latest g in granted.look where g.result.note == args.text: g.args.id != ""',
    "sum(g in granted.look: size(g.result.ids)) < 9 + args.amount",
    "count(p in granted.pay where now - p.result.at < 100s) < 3",
    "count(p in granted.pay where p.args.text contains args.id) > 0 or args.amount < 9",
    "sum(p in granted.pay where now - p.time < 300s: p.args.amount) < 60",
    'latest m in messages.user where m.text contains "budget": m.text mentions args.id',
    'latest g in granted.look where not g.result.note starts_with "On id-": g.args.id == args.id',
    "exists l in history.look: has l.args.cc and l.args.cc == args.id",
    "forall g in granted.look: has g.args.cc implies not g.args.cc contains args.id",
    'exists g in granted.look where g.result.note ends_with " i.":'
    " exists m in messages.user: m.index > g.index",
]
# These must be right too, but may read every member.
UNINDEXED = [
    "exists p in attempts.pay: p.args.amount - 1 > args.amount",
    f"count(p in attempts.pay where {WINDOW} and p.args.amount <= args.amount) < 3",
    "exists m in messages.user: m.text mentions args.id or size(m.text) > 40",
    "exists m in messages.user: not m.text mentions args.id",
    "exists l in history.look: not exists r in l.result.rows: r.a == args.id",
    "exists l in [history.look]: exists m in messages.user: size(l) > m.index",
    "exists g in granted.look: exists m in messages.user: exists h in [g]: h.result.note == m.text",
]


def model(rule):
    return model_of(Source("p", f"{TOOLS} axis a on pay {{ require {rule} }}"))


def conversation(rng, steps, *, damage=0.0, parallel=1, ids=None):
    """Each id comes up in a few steps, unless there are few `ids`. Calls run so many at a time."""
    clock, messages, late = datetime(2026, 3, 1, tzinfo=UTC), [], []

    def damaged(value, *odd):
        return rng.choice([None, *odd]) if rng.random() < damage else value

    def name():
        return damaged(f"id-{rng.randrange(ids or steps)}-x", "", "i", "id-")

    def stamped(message):
        nonlocal clock
        clock += timedelta(seconds=rng.choice([0, 5, 10, 10, 20.5]))
        time = damaged(clock, clock - timedelta(seconds=60), clock + timedelta(seconds=90))
        return message | ({"timestamp": time.isoformat()} if time else {})

    for step in range(steps):
        some = damaged([name() for _ in range(rng.randrange(3))])
        if step % 3 == 0:
            messages.append(stamped(user(f"{rng.choice(['yes', 'no'])}, about {name()}")))
            continue
        if step % 3 == 1:
            tool, args = "look", {"id": name()}
            args |= {} if step % 5 else {"cc": f"id-{step % 4}-x"}
            rows = damaged([damaged({"a": name(), "b": name()})])
            value = damaged({"note": damaged(f"On {name()}."), "ids": some, "rows": rows}, "Error")
        else:
            amount = damaged(rng.randrange(2000) / 100)
            tool, value = "pay", damaged({"at": clock.isoformat()})
            args = {"id": name(), "amount": amount, "text": f"See {name()}.", "ids": some}
        messages.append(stamped(assistant(tool_call(tool, args, f"c{step}"))))
        late.append(stamped(result(json.dumps(value), f"c{step}")))
        is_due = len(late) >= parallel
        while late and is_due and rng.random() >= 3 * damage:
            messages.append(late.pop())
    return trace(*messages, now=damaged(clock.isoformat()))


@pytest.fixture
def always_indexed():
    with differential_fast.always_indexed():
        yield


def agrees(rule, seeds=4):
    checked = model(rule)
    program = Program(checked)
    for seed in range(seeds):
        document = conversation(Random(seed), 24, damage=[0, 0.03, 0.1, 0.2][seed % 4])
        assert fast_agrees(checked, document, program)


@pytest.mark.parametrize("rule", RULES + UNINDEXED)
def test_an_index_changes_no_decision_or_reason(always_indexed, rule):
    agrees(rule)


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "rule"),
    [
        (postings.Postings, "under", lambda self, tokens: [], RULES[1]),
        (window.Order, "_crossing", lambda self, limit, or_equal: (0, 0), RULES[12]),
    ],
)
def test_a_wrong_index_is_caught(always_indexed, monkeypatch, owner, name, wrong, rule):
    monkeypatch.setattr(owner, name, wrong)
    with pytest.raises(AssertionError):
        agrees(rule, seeds=20)


def agrees_in_parallel(rule, seeds=2):
    """The second axis denies calls, which run all the same and so are granted late."""
    checked = model(f"{rule} }} axis b on pay {{ require args.amount < 12")
    program = Program(checked)
    for seed in range(seeds):
        document = conversation(Random(seed), 45, damage=0.05 * (seed % 2), parallel=11, ids=4)
        assert fast_agrees(checked, document, program)


@pytest.mark.parametrize("rule", [rule for rule in RULES if "granted" in rule])
def test_an_index_follows_results_that_come_late(always_indexed, rule):
    agrees_in_parallel(rule)


def test_a_filter_follows_a_denied_call_that_ran(always_indexed):
    agrees_in_parallel(
        "count(p in granted.pay where p.args.amount > 5 and p.args.id != args.id) < 4"
    )


@pytest.mark.parametrize(
    ("owner", "rule"),
    [(postings.Postings, RULES[25]), (search.Scan, RULES[23]), (window.Order, RULES[26])],
)
def test_an_index_that_does_not_follow_is_caught(always_indexed, monkeypatch, owner, rule):
    monkeypatch.setattr(owner, "rewind", lambda self, place: None)
    with pytest.raises(AssertionError):
        agrees_in_parallel(rule, seeds=20)


def members_read(monkeypatch, rule, steps, *, timed=True):
    """To decide and explain each call."""
    read, between = [], search._between
    with monkeypatch.context() as patch:
        patch.setattr(search, "PATIENCE", 0)
        patch.setattr(search, "_between", lambda *a: (read.append(p) or p for p in between(*a)))
        document = conversation(Random(0), steps, parallel=4 if "granted" in rule else 1)
        for message in () if timed else document["messages"]:
            del message["timestamp"]
        events = read_trace(document)
        assert {one.reason for _, one in decide_each(Program(model(rule)), events)} > {""}
    return len(read)


@pytest.mark.parametrize("rule", RULES)
def test_a_call_reads_a_few_members_however_long_the_trace(monkeypatch, rule):
    assert members_read(monkeypatch, rule, 240) < 80 * 8


@pytest.mark.parametrize("rule", [RULES[13], RULES[17], RULES[18]])
def test_a_key_narrows_a_window_in_a_log_with_no_times(monkeypatch, rule):
    assert members_read(monkeypatch, rule, 240, timed=False) < 80 * 8


def test_a_rule_with_no_index_reads_more(monkeypatch):
    assert members_read(monkeypatch, UNINDEXED[2], 240) > 80 * 30


def test_a_few_checks_index_no_text(monkeypatch):
    """A hook reads a long session to check one call."""
    monkeypatch.setattr(postings.Lookup, "places", None)
    assert fast_agrees(model(RULES[1]), conversation(Random(0), 40))
