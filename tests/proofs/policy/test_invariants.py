"""Claims about whole runs: proved by induction, or refuted by a shortest run."""

import pytest
from support.deciding import codes, model
from support.promises import PROMISES, REFUND
from support.verifying import verify

from policyc.proofs.policy.findings.silence import Silence
from policyc.proofs.policy.findings.survey import findings
from policyc.proofs.policy.invariants import invariants
from policyc.solver.induction.steps import Induction
from policyc.solver.prover import Limits, Prover
from policyc.traces.readers.chat import read_trace

BUDGET = PROMISES["a total budget"][0].partition("invariant")[0]
RATE = PROMISES["at most five sends in any hour"][0].partition("invariant")[0]
ONCE = PROMISES["never refunded twice"][0].partition("invariant")[0]


def checks(text, **limits):
    policy = model(text)
    return list(invariants(Prover(Limits(**limits)), policy, Silence(policy, ())))


def verdicts(text, **limits):
    return [check.verdict for check in checks(text, **limits)]


@pytest.mark.parametrize("name", PROMISES)
def test_a_promise_is_proved_with_no_helper(name):
    assert verdicts(PROMISES[name][0]) == ["proved"]


def test_a_proof_is_tried_again_with_other_seeds(monkeypatch):
    failed_step = Induction.failed_step

    def unlucky(self, *given):
        return failed_step(self, *given) if self.prover.seed else "the start of a run"

    monkeypatch.setattr(Induction, "failed_step", unlucky)
    assert verdicts(PROMISES["never refunded twice"][0], length=2) == ["proved"]


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "calls"), list(zip(PROMISES, [2, 2, 3, 6, 3, 2], strict=True)))
def test_a_bug_of_one_word_is_refuted_by_a_shortest_run(name, calls):
    text, right, wrong = PROMISES[name]
    (check,) = checks(text.replace(right, wrong, 1))
    assert check.verdict == "refuted"
    assert len(read_trace(check.witness).calls) == calls


@pytest.mark.parametrize(
    ("policy", "claim"),
    [
        (RATE, ": count(s in granted.send where now - s.time < 1h) <= 5"),
        (RATE, ": count(s in granted.send where now - s.time < 30m) <= 5"),
        (RATE, " on send: count(s in granted.send where now - s.time < 1h) < 5"),
        (
            RATE,
            ": forall a in granted.send:"
            " count(b in granted.send where b.time <= a.time and a.time - b.time < 1h) <= 5",
        ),
        (RATE, ": forall s in granted.send: s.time <= now"),
        (BUDGET, ": forall r in history.refund: r.args.amount > 0 and r.args.amount <= 250"),
        (BUDGET, " on refund: args.amount <= 250"),
        (BUDGET, ": size(history.refund) <= size(attempts.refund)"),
        (
            ONCE,
            ": forall a in history.refund: forall b in history.refund:"
            " a.args.order == b.args.order implies a.index == b.index",
        ),
        (ONCE, " on refund: forall r in history.refund: r.args.order != args.order"),
    ],
)
def test_other_ways_to_say_it(policy, claim):
    assert verdicts(f"{policy} invariant kept{claim}") == ["proved"]


def test_totals_under_two_rules_add_up():
    text = """
        tool a(n: int) tool b(n: int)
        axis x on a { require args.n > 0 and args.n + sum(c in granted.a: c.args.n) <= 10 }
        axis y on b { require args.n > 0 and 5 >= sum(c in granted.b: c.args.n) + args.n }
        invariant kept: sum(c in history.a: c.args.n) + sum(c in history.b: c.args.n) <= %d
    """
    assert verdicts(text % 15) + verdicts(text % 14) == ["proved", "refuted"]


def test_a_budget_on_a_kind_with_lists():
    text = """
        kind spend { amount: int }
        tool pay(amount: int) is spend(amount: args.amount)
        tool pay_all(amounts: list<int>) is spend(amount: n) for n in args.amounts
        axis budget on spend {
          require args.amount > 0 and args.amount + sum(s in granted.spend: s.amount) <= 9
        }
        invariant kept: sum(s in history.spend: s.amount) <= 9
    """
    (check,) = checks(text)  # Each element is judged apart from the others of its call.
    assert check.verdict == "refuted" and len(read_trace(check.witness).calls) == 1
    assert verdicts(
        text.replace("list<int>) is spend(amount: n) for n in", "int) is spend(amount:").replace(
            "args.amounts", "args.amounts)"
        )
    ) == ["proved"]


def test_the_profile_is_any_that_meets_the_assumes():
    text = "profile { cap: decimal } " + PROMISES["a total budget"][0].replace("250", "profile.cap")
    assert verdicts(text) == ["refuted"]
    (check,) = checks(text + "assume: profile.cap >= 0")
    assert check.verdict == "proved" and len(check.assumes) == 1
    assert verdicts(text + "assume: profile.cap >= 0 and profile.cap < 0") == ["vacuous"]


def test_a_granted_call_has_no_result_until_it_succeeds():
    (check,) = checks(
        f"{BUDGET} invariant kept: forall r in granted.refund: r.result.id == r.result.id"
    )
    assert (check.verdict, check.message) == ("refuted", "it is unknown at the end of this run")


def test_a_call_is_decided_without_a_result_that_comes_after_it():
    (check,) = checks("""
        tool a() axis once on a { require size(history.a) < 1 }
        invariant kept: size(granted.a) < 2 or size(history.a) < 2
    """)
    assert check.verdict == "refuted" and len(read_trace(check.witness).calls) == 2


def test_the_user_says_anything_and_time_passes():
    text = 'tool t() allow t invariant kept: forall m in messages.user: m.text != "stop"'
    assert verdicts(text) == ["refuted"]
    assert verdicts(
        "tool t() allow t invariant kept: forall c in granted.t: now - c.time < 1h"
    ) == ["refuted"]
    assert verdicts("invariant kept: false") == ["refuted"]


def test_a_call_with_bad_arguments_is_an_attempt_that_is_not_granted():
    text = "tool t(n: int) allow t invariant kept: size(attempts.t) == size(granted.t)"
    assert verdicts(text) == ["bounded"]


def test_a_failed_induction_names_its_step_and_another_invariant_can_mend_it():
    text = """
        tool step(n: int)
        axis a on step { require args.n == size(granted.step) }
        def total() = sum(s in granted.step: s.args.n)
        invariant kept: total() != 8
    """
    (check,) = checks(text, length=4, work=500_000)
    assert check.verdict == "bounded" and "fails at a call of `step`" in check.message
    cases = [f"size(granted.step) == {n} and total() == {sum(range(n))}" for n in range(5)]
    helper = f"invariant grows: {' or '.join(cases)} or size(granted.step) > 4 and total() > 8"
    assert verdicts(text + helper, length=4, work=500_000) == ["proved", "proved"]


@pytest.mark.heavy
def test_a_bug_that_takes_many_calls_is_found():
    text = "tool t() axis a on t { require size(granted.t) < 13 } invariant k: size(granted.t) < 13"
    (check,) = checks(text)
    assert len(read_trace(check.witness).calls) == 13
    assert verdicts(text, length=8) == ["bounded"]


CIRCLE = """
    tool approve() tool deploy()
    axis a on approve { require size(history.deploy) > 0 }
    axis b on deploy { require size(history.approve) > 0 }
"""


def test_an_invariant_on_a_call_that_no_run_makes_is_vacuous():
    text = "tool t() axis a on t { require size(history.t) > 0 } invariant kept on t: now < now"
    assert verdicts(text) == ["vacuous"]


@pytest.mark.parametrize(
    ("text", "tools"),
    [
        (CIRCLE, ["approve", "deploy"]),
        (CIRCLE.replace("size(history.deploy) > 0", "size(history.deploy) >= 0"), []),
        (
            """tool approve(env: string) tool deploy()
            axis a on approve { require args.env == "dev" }
            axis b on deploy { require exists a in history.approve: a.args.env == "prod" }""",
            ["deploy"],
        ),
        ("tool look() tool act() axis a on act { require size(history.look) > 0 }", ["act"]),
    ],
)
def test_a_tool_that_no_run_gets_to_call(text, tools):
    found = findings(Prover(Limits()), model(text))
    assert [one.subject for one in found if one.code == "unreachable-tool"] == tools


@pytest.mark.parametrize("claim", ["kept: args.amount > 0", "kept on refund: allowed"])
def test_what_an_invariant_cannot_read(claim):
    assert codes(f"{REFUND} invariant {claim}") == ["out-of-place"]


def test_a_refutation_is_told_as_a_story(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, right, wrong = PROMISES["every deploy had a passing test"]
    run = verify(text.replace(right, wrong))
    told = [line.split()[0] for line in run.stdout.partition("invariant kept")[2].splitlines()[2:5]]
    assert run.status == 1 and told == ["denied", "allowed", "broken"]


def test_an_assume_on_one_tool_says_nothing_of_a_run_that_never_calls_it():
    text = """profile { clerk: bool }
    tool refund(n: int)
    tool wire(n: int)
    allow wire
    axis cap on refund { require not profile.clerk or args.n <= 9 }
    invariant small: forall r in granted.refund: r.args.n <= 9
    """
    assert verdicts(text + "assume on wire: profile.clerk") == ["refuted"]
    assert verdicts(text + "assume: profile.clerk") == ["proved"]


def test_not_exists_is_proved_like_a_forall():
    twice = "count(b in history.refund where b.args.order == a.args.order) > 1"
    assert verdicts(f"{ONCE}invariant i: not exists a in history.refund: {twice}") == ["proved"]


@pytest.mark.parametrize(("piece", "verdict"), [("/.git/", "proved"), ("/.hg/", "refuted")])
def test_a_claim_on_a_piece_of_a_path_is_settled_among_many_patterns(piece, verdict):
    names = ["git|claude", "ssh|aws|gnupg", "env|netrc|npmrc", "bash\\\\w+|profile"]
    rules = " ".join(f'require not args.path matches "(?i)(.*/)?\\\\.({n})(/.*)?"' for n in names)
    text = f"""profile {{ cwd: string }} tool write(path: string)
        axis a on write {{ require args.path under profile.cwd {rules} }}
        invariant i on write: not args.path contains "{piece}" """
    assert verdicts(text) == [verdict]
