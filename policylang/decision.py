"""Decisions on the calls of a trace."""

import bisect
import functools
import operator
from collections.abc import Callable, Container
from typing import Literal

import attrs

from policyc.common.diagnostics import printable
from policyc.policylang.explain.deciders import Finder
from policyc.policylang.explain.denial import Denial, Truths, denials
from policyc.policylang.explain.value_tree import EVENT, Explainer
from policyc.policylang.semantics import types
from policyc.policylang.semantics.arguments import argument_fault
from policyc.policylang.semantics.error_texts import ASKING, DENIAL
from policyc.policylang.semantics.evaluator import DOUBT, Element, Scope, holds
from policyc.policylang.semantics.model import Model, Tool
from policyc.policylang.semantics.outcomes import FAILED, Unsure, fitted_result, outcome
from policyc.policylang.semantics.sources import SOURCES
from policyc.policylang.semantics.values import Unknown, fit
from policyc.traces.events import Call, Event, Result, Trace, UserMessage

Verdict = Literal["allow", "ask", "deny"]
DONE = {"allow": "allowed", "ask": "asked", "deny": "denied"}
STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
Rules = tuple[tuple[str, bool], ...]  # Of each `require` on a tool: its axis, and whether it asks.
Explain = Callable[[], tuple[Denial, ...]]


@attrs.frozen(eq=False, repr=False, slots=False)
class Decision:
    """Whether one call is allowed, and if not, why. It is true only if the call is allowed."""

    tool: str
    verdict: Verdict
    fault: str | None  # Why the call is denied whatever the axes say.
    _axes: tuple[str, ...]
    _explain: Explain  # It runs only if someone asks why, since that takes longer than deciding.

    @property
    def allowed(self) -> bool:
        return self.verdict == "allow"

    @property
    def denied_by(self) -> list[str]:
        """The axes with a `require` that is not true, in the policy's order."""
        return list(self._axes)

    @functools.cached_property
    def denials(self) -> tuple[Denial, ...]:
        return self._explain() if self._axes else ()

    @property
    def reason(self) -> str:
        """Why the call is denied, a line for each cause, for the policy's author. Or empty."""
        causes = [self.fault] if self.fault else []
        return "\n".join(printable(str(cause)) for cause in [*causes, *self.denials])

    @property
    def message(self) -> str:
        """What to give the model as a denied call's result. Or empty.

        It names no file, and no value of `profile` or `hidden`. It looks like an error, so a
        session or a log that holds it counts the denied call as failed.
        """
        if self.allowed:
            return ""
        causes = [*filter(None, [self.fault]), *(denial.advice for denial in self.denials)]
        lines = [f"{DENIAL} of `{self.tool}`, so it was not run."]
        if self.verdict == "ask":
            lines.append(ASKING)
        return "\n".join(map(printable, [*lines, *(f"- {c}" for c in dict.fromkeys(causes))]))

    def __bool__(self) -> bool:
        return self.allowed

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Decision):
            return NotImplemented
        return self._why() == other._why()

    def _why(self) -> tuple[object, ...]:
        return self.tool, self.verdict, self.fault, self.denials

    def __hash__(self) -> int:
        return hash((self.tool, self._axes, self.fault))

    def __repr__(self) -> str:
        return f"Decision(tool={self.tool!r}, allowed={self.allowed}, denied_by={self.denied_by})"

    def __reduce__(self) -> tuple[object, ...]:
        explained = functools.partial(tuple, self.denials)
        return Decision, (self.tool, self.verdict, self.fault, self._axes, explained)


def combine(
    tool: str,
    rules: Rules = (),
    truths: Truths = (),
    fault: str | None = None,
    explain: Explain = tuple,
) -> Decision:
    """The decision on a call, from the truth of each `require` on it."""
    verdict, axes = verdict_of(rules, truths)
    return Decision(tool, verdict if fault is None else "deny", fault, axes, explain)


def verdict_of(rules: Rules, truths: Truths) -> tuple[Verdict, tuple[str, ...]]:
    """With the axes that are not met."""
    unmet = [rule for rule, truth in zip(rules, truths, strict=True) if not truth]
    if not unmet:
        return "allow", ()
    axes = tuple(dict.fromkeys(axis for axis, _ in unmet))
    return "ask" if all(asks for _, asks in unmet) else "deny", axes


def rules_of(model: Model, tool: str) -> Rules:
    return tuple((axis, require.asks) for axis, require in model.requires_on[tool])


def decide(model: Model, trace: Trace, *, values: bool = True) -> Decision:
    """The decision on the trace's last call. Without `values`, denials don't say what they read."""
    return judge(model, gated_scope(model, trace), trace.gated, values=values)


def gated_scope(model: Model, trace: Trace) -> Scope:
    """What a rule on the trace's last call reads."""
    return Past.before_gated(model, trace).scope(trace.gated)


def judge(model: Model, scope: Scope, call: Call, *, values: bool = True) -> Decision:
    """The evaluator's decision."""
    if (refused := refusal(model, call.tool)) is not None:
        return refused
    on = model.requires_on[call.tool]
    found = (holds(require, scope) for _, require in on)
    truths = tuple(None if isinstance(truth, Unknown) else truth for truth in found)

    def explain() -> tuple[Denial, ...]:
        explainer = Explainer(Finder.of(scope, call.index)) if values else None
        return denials(model, scope, truths, explainer)

    fault = argument_fault(model, call.tool, call.args, call.fault)
    return combine(call.tool, rules_of(model, call.tool), truths, fault, explain)


def refusal(model: Model, tool: str) -> Decision | None:
    """The denial of every call of a tool that the policy does not cover."""
    if tool not in model.tools:
        return combine(tool, fault=f"the policy does not declare the tool `{tool}`")
    if tool not in model.covered:
        return combine(tool, fault=f"no axis or `allow` covers the tool `{tool}`")
    return None


class Past:
    """The events so far, fitted to the policy's declarations."""

    def __init__(self, model: Model, trace: Trace, denied: Container[int] | None = None) -> None:
        """`denied` has the `index` of each denied call, if that is known already."""
        self._model = model
        self._denied = denied
        self.facts = {
            "profile": fit(trace.profile, model.profile),
            "hidden": fit(trace.hidden, model.hidden),
            "now": fit(trace.now, types.TIME),
        }
        self.logs: dict[str, list[Element]] = {source: [] for source in SOURCES}
        self._granted: dict[int, Element] = {}  # The allowed and asked calls, by `index`.
        self.answered: list[int] = []  # The `index` of each granted call, as its result came.
        self._verdicts: dict[int, Verdict] = {}
        self.rests_on_rules = False  # Whether a decision on an earlier call has played a part.

    @staticmethod
    def before_gated(model: Model, trace: Trace) -> "Past":
        past, gated = Past(model, trace), trace.gated
        for event in trace.events:
            if event.index < gated.index:
                past.add(event)
        return past

    def add(self, event: Event) -> None:
        match event:
            case UserMessage(text=text):
                self.logs["messages"].append(_stamp(event) | {"text": fit(text, types.STRING)})
            case Call():
                attempt = self._call(event) | _stamp(event)
                if event.tool in self._model.granted and not self.was_denied(event):
                    self._granted[event.index] = attempt | {"result": _NO_RESULT}
                    self.logs["granted"].append(self._granted[event.index])
                self.logs["attempts"].append(attempt)
            case Result(call=call) if tool := self._model.tools.get(call.tool):
                self._answer(tool, event)

    def _answer(self, tool: Tool, event: Result) -> None:
        call = event.call
        if (ended := outcome(tool, event, lambda: self.was_denied(call))) is FAILED:
            return
        doubt = {DOUBT: Unknown(ended.why)} if isinstance(ended, Unsure) else {}
        result = fitted_result(tool, event)
        self.logs["history"].append(self._call(call) | _stamp(event) | {"result": result} | doubt)
        sure = {"result": doubt.get(DOUBT, result), _ANSWERED: event.index}
        if call.tool not in self._model.granted:
            return
        self.answered.append(call.index)
        if call.index in self._granted:
            self._granted[call.index].update(sure)
        else:  # It ran, though the policy denied it.
            member = self._call(call) | _stamp(call) | sure | doubt
            bisect.insort(self.logs["granted"], member, key=operator.itemgetter("index"))

    def was_denied(self, call: Call) -> bool:
        if self._denied is not None:
            return call.index in self._denied
        self.rests_on_rules = True
        if call.index not in self._verdicts:
            self._verdicts[call.index] = judge(self._model, self._then(call), call).verdict
        return self._verdicts[call.index] == "deny"

    def _then(self, call: Call) -> Scope:
        """What the rules read when an earlier call was made."""

        def as_then(member: Element) -> Element | None:
            if member["index"] >= call.index:
                return None
            if member.get(_ANSWERED, -1) < call.index:
                return member
            return member | {"result": _NO_RESULT} if member["index"] in self._granted else None

        logs = {name: list(filter(None, map(as_then, log))) for name, log in self.logs.items()}
        return Scope(self.scope(call).names, logs)

    def scope(self, gated: Call) -> Scope:
        now = {} if gated.time is None else {"now": fit(gated.time, types.TIME)}
        return Scope(self.facts | now | self._call(gated), self.logs)

    def _call(self, call: Call) -> Element:
        tool = self._model.tools.get(call.tool)
        if tool is None or call.args is None:
            return {"tool": call.tool, "args": Unknown("unreadable")}
        return {"tool": call.tool, "args": fit(call.args, tool.args)}


_NO_RESULT = Unknown("it has not succeeded")
_ANSWERED = "`answered`"  # Of a granted call: the `index` of the result that it has.


def _stamp(event: Event) -> Element:
    return {"index": event.index, "time": fit(event.time, types.TIME), EVENT: event}
