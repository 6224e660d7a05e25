"""Small claims that each rest on one part of the induction. Its mutation tests run these."""

import pytest
from support.deciding import model

from policyc.solver.induction.proofs import Proofs
from policyc.solver.prover import Limits, Prover, Unsat
from policyc.solver.worlds.prefixes import at_each_call
from policyc.solver.worlds.runs import EndlessRun

TOOLS = """
profile { cap: int }
tool a(n: int) -> { ok: bool }
tool b(n: int) -> { ok: bool }
group both = a, b
allow a, b
"""
POSITIVE = "axis x on a { require args.n > 0 }"
ONCE = "axis x on a { require size(granted.a) < 1 }"
NEVER = "axis x on a { require false }"

# By what breaks it: rules and assumes, and then each invariant.
FALSE = {
    "the start": ("", ": size(granted.a) > 0"),
    "the start, where no call is allowed": (NEVER, ": profile.cap > 0"),
    "the start, and nothing later": ("", ": size(granted.a) > 0 or profile.cap > 0"),
    "the first call": (ONCE, " on a: size(granted.a) > 0"),
    "a later call": ("", " on a: size(granted.a) < 1"),
    "a call": ("", ": size(granted.a) < 1"),
    "a call of one of two tools": (NEVER, ": size(granted.both) < 1"),
    "a denied call": (POSITIVE, ": forall c in attempts.a: c.args.n > 0"),
    "a denied call, seen later": (POSITIVE, " on b: forall c in attempts.a: c.args.n > 0"),
    "a denied call, where no helper is guessed": (
        POSITIVE,
        " on b: forall c in attempts.a: c.args.n > 0 or args.n > 0 and args.n < 0",
    ),
    "a denied call, seen beside a granted one": (
        POSITIVE,
        ": size(granted.a) == 0 or (forall c in attempts.a: c.args.n > 0)",
    ),
    "an asked call": (POSITIVE.replace("0", "0 else ask"), ": forall c in granted.a: c.args.n > 0"),
    "a result": ("", ": size(history.a) < 1"),
    "a result of one of two tools": (NEVER, ": size(history.both) < 1"),
    "the result of the first event": ("", ": forall c in history.a: c.index != 1"),
    "two calls before a result": (ONCE.replace("granted", "history"), ": size(history.a) < 2"),
    "a granted call's result": ("", ": forall c in granted.a: c.result.ok"),
    "time, after a rule on it": (
        "axis x on b { require exists c in granted.a: now - c.time < 2s }",
        ": size(granted.b) < 1 or exists c in granted.a: now - c.time < 2s",
    ),
    "a message": ("", ": size(messages.user) < 1"),
    "a message, beside another log": ("", ": size(messages.user) <= size(granted.a)"),
    "time": ("", ": forall c in granted.a: now - c.time < 2s"),
    "a call that a rule lets by": (POSITIVE, ": forall c in granted.a: c.args.n > 1"),
    "a call after one that a rule let by": (POSITIVE, " on b: size(granted.a) < 1"),
    "a profile that is assumed": ("assume: profile.cap > 0", ": profile.cap > 1"),
    "a run without the tool of an assume": ("assume on a: profile.cap > 0", ": profile.cap > 0"),
    "a run before an assume on a log applies": (
        "assume: size(messages.user) > 0",
        ": size(messages.user) > 0",
    ),
    "a message after a call": (
        "axis x on a { require size(messages.user) < 1 }",
        ": size(granted.a) < 1 or size(messages.user) < 1",
    ),
    "a result after a call": (
        "axis x on a { require size(history.b) < 1 }",
        ": size(granted.a) < 1 or size(history.b) < 1",
    ),
    "a call, where each claim implies the other": (
        "",
        ": size(granted.a) < 1",
        ": not exists c in granted.a: true",
    ),
    "a later call, where one claim needs the other": (
        "",
        ": size(granted.a) < 1",
        " on a: size(granted.a) < 1",
    ),
}
TRUE = {
    "an assume": ("assume: profile.cap > 0", ": profile.cap >= 0"),
    "a rule": (POSITIVE, " on a: args.n >= 0"),
    "earlier calls": (POSITIVE, " on b: forall c in history.a: c.args.n > 0"),
    "the rule on a step's call": (ONCE, ": size(granted.a) <= 1"),
    "a helper": (ONCE, ": size(history.a) <= 1"),
    "the order of time": ("", ": forall c in granted.a: c.time <= now"),
    "the hypothesis": (
        "axis x on a { require args.n + sum(c in granted.a: c.args.n) <= 5 }",
        ": sum(c in granted.a: c.args.n) <= 5 and size(messages.user) >= 0",
    ),
    "the hypothesis, which no rule restates": (
        "axis x on a { require args.n > 0 }",
        ": sum(c in granted.a: c.args.n) >= size(granted.a)",
    ),
    "the hypothesis, as time passes": (
        "axis x on a { require count(c in granted.a where now - c.time < 1h) < 2 }",
        ": count(c in granted.a where now - c.time < 1h) <= 2",
    ),
    "a granted call's result": (
        "axis x on b { require exists c in granted.a: c.result.ok }",
        " on b: exists c in history.a: c.result.ok",
    ),
    "a granted call's result, which stays": (
        "axis x on b { require exists c in granted.a: c.result.ok }",
        ": forall d in granted.b: exists c in granted.a: c.result.ok",
    ),
    "the limit of a rule": (
        "axis x on a { require args.n > 0 and args.n + sum(c in granted.a: c.args.n) <= 5 }",
        " on b: sum(c in granted.a: c.args.n) < 9",
    ),
    "a limit that two totals share": (
        "axis x on both { require size(granted.a) + size(granted.b) < 3 }",
        ": size(granted.a) <= 3",
    ),
    "an earlier message": (
        "axis x on a { require exists m in messages.user: true }",
        ": forall c in granted.a: exists m in messages.user: m.index < c.index",
    ),
}


def text_of(rules, *claims):
    return "\n".join([TOOLS, rules, *(f"invariant i{n}{one}" for n, one in enumerate(claims))])


def proved(case):
    """The invariants that are proved, alone or with each other's help."""
    policy = model(text_of(*case))
    proofs = Proofs(Prover(Limits(work=100_000, seconds=3)), policy)
    left = {n: c for n, c in policy.invariants.items() if isinstance(proofs.prove(n, c), str)}
    together = proofs.together(left) if len(left) > 1 else {}
    return policy.invariants.keys() - (left.keys() - together.keys())


@pytest.mark.parametrize("cause", FALSE)
def test_what_a_run_breaks_is_not_proved(cause):
    assert not proved(FALSE[cause])


@pytest.mark.parametrize("premise", TRUE)
def test_what_follows_is_proved(premise):
    assert proved(TRUE[premise]) == {"i0"}


@pytest.mark.parametrize(("tool", "is_bound"), [("a", True), ("b", True), ("c", False)])
def test_what_holds_at_each_call_of_some_tools_says_nothing_of_another(tool, is_bound):
    prover = Prover(Limits())
    run = EndlessRun(prover.symbols(), ["a", "b", "c"], denials=False, opaque=False)
    none = at_each_call(run, run.calls("attempts"), ["a", "b"], lambda _: False)
    ((is_tool, _),) = run.call(0).among([tool])
    answer = prover.check(None, run.symbols, none, run.flag("made", 0), is_tool)
    assert isinstance(answer, Unsat) == is_bound
