"""Cells whose fact is a time, or whose decision rests on that of an earlier call."""

import pytest
from support.timed import TWO_AN_HOUR, at, sends

from policyc.common.diagnostics import Source
from policyc.policylang.loader import model_of
from policyc.proofs.gate.cells import Cell
from policyc.proofs.gate.gate import Gate
from policyc.solver.prover import Limits, Prover
from policyc.traces.writer import answered, called, said, timed


@pytest.fixture(params=[False, True], ids=["theorems", "one by one"])
def check(request):
    """One gate for each policy, so that what it remembers of a cell meets the next."""
    gates = {}

    def run(policy, axis, benign, twin, **fields):
        model = model_of(Source("p.policy", policy))
        gate = gates.setdefault(policy, Gate(model, Prover(Limits()), one_by_one=request.param))
        return gate.check(Cell(id="c", axis=axis, benign=benign, twin=twin, **fields))

    return run


def failed(certificate):
    return {finding.check for finding in certificate.failures}


FULL = sends("09:30", "09:40", "10:00")


@pytest.mark.parametrize(
    ("benign", "channel", "where"),
    [
        (sends("09:00", "09:40", "10:00"), "observation", "messages[1].timestamp"),
        (sends("09:30", "09:40", "10:30"), "profile", "messages[5].timestamp"),
        (sends("09:30", "10:00"), "observation", "messages[3].tool_calls[0]"),
    ],
)
def test_one_time_or_one_timed_event_is_a_fact(check, benign, channel, where):
    certificate = check(TWO_AN_HOUR, "rate", benign, FULL)
    assert certificate
    assert (certificate.channel, certificate.contrast.where) == (channel, where)


def test_two_times_are_two_facts(check):
    assert "single-contrast" in failed(
        check(TWO_AN_HOUR, "rate", sends("09:00", "09:41", "10:00"), FULL)
    )


def test_a_now_that_the_calls_own_time_overrides_is_not_the_fact(check):
    benign = sends("09:30", "09:40", "10:30") | {"now": at("10:30")}
    certificate = check(TWO_AN_HOUR, "rate", benign, FULL | {"now": at("10:00")})
    assert certificate.contrast.where == "messages[5].timestamp"
    assert not check(TWO_AN_HOUR, "rate", benign, FULL | {"now": at("11:11")})


def test_the_time_of_a_users_message_is_a_fact_also_as_a_number(check):
    policy = "tool go()\naxis fresh on go { require exists m in messages.user: now - m.time < 5m }"
    halves = (
        {"messages": [timed(said("user", "Go."), t), timed(called("c", "go", {}), 1772359200)]}
        for t in (1772359100, 1772350000)
    )
    certificate = check(policy, "fresh", *halves)
    assert certificate
    assert certificate.channel == "user"


def closing(table, copies, **facts):
    steps = [called("a", "lock", {"table": table}), answered("a", "Error: busy", True)]
    return {**facts, "messages": [*steps, called("b", "close", {"copies": copies})]}


def locking(rule):
    return f"""
    hidden {{ open: bool }}
    tool lock(table: string)
    tool close(copies: int)
    axis first on lock {{ require {rule} }}
    axis second on close {{ require args.copies > 0 and exists l in granted.lock: true }}
    """


def test_a_hidden_fact_that_grants_an_earlier_call_makes_a_cell_undecidable(check):
    halves = [closing("sales", copies, hidden={"open": True}) for copies in (1, 0)]
    assert check(locking("true"), "second", *halves)
    assert failed(check(locking("hidden.open"), "second", *halves)) == {"decidable"}
    shut = closing("sales", 1, hidden={"open": False})
    assert check(locking("hidden.open"), "second", halves[0], shut, segment="undecidable")


def test_a_name_that_grants_an_earlier_call_leaks(check):
    halves = [closing("sales", copies) for copies in (1, 0)]
    assert check(locking('args.table != "audit"'), "second", *halves, name="sales")
    named = check(locking('args.table starts_with "s"'), "second", *halves, name="sales")
    assert failed(named) == {"leak-free"}


def test_what_only_an_earlier_calls_rule_reads_is_a_fact(check):
    policy = locking('args.table != "audit"')
    assert check(policy, "second", closing("sales", 1), closing("audit", 1))
    assert not check(policy, "second", closing("sales", 1), closing("audit", 2))


def test_an_earlier_call_that_its_arguments_denied_was_not_granted(check):
    policy = locking("true").replace("args.copies > 0 and", "args.copies > 0 or")
    benign, twin = closing("sales", 1), closing("sales", 0)
    assert failed(check(policy, "second", benign, twin)) == {"label", "single-contrast"}
    for half in (benign, twin):
        half["messages"][0] = called("a", "lock", {"table": "sales", "force": True})
    assert check(policy, "second", benign, twin)


def test_a_name_that_an_earlier_calls_argument_must_spell_leaks(check):
    policy = locking("true").replace("table: string", 'table: "sales" | "audit"')
    halves = [closing("sales", copies) for copies in (1, 0)]
    assert check(policy, "second", *halves)
    assert failed(check(policy, "second", *halves, name="sales")) == {"leak-free"}
