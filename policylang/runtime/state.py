"""A growing trace, with what the compiled rules have worked out of it so far."""

import bisect
import functools
import operator
from collections.abc import Callable, Iterator

from policyc.common.exactjson import Json
from policyc.policylang.decision import Decision, refusal
from policyc.policylang.indexes import search
from policyc.policylang.runtime import folds
from policyc.policylang.runtime.compiler import Site
from policyc.policylang.runtime.fitting import fitter
from policyc.policylang.runtime.program import Program
from policyc.policylang.runtime.reasons import Reasons
from policyc.policylang.semantics import types
from policyc.policylang.semantics.arguments import argument_fault
from policyc.policylang.semantics.core import Log
from policyc.policylang.semantics.evaluator import DOUBT
from policyc.policylang.semantics.outcomes import FAILED, SUCCESS, outcome
from policyc.policylang.semantics.sources import SOURCES
from policyc.policylang.semantics.values import Value
from policyc.traces.events import Call, Event, Result, Trace, UserMessage

_fit_text = fitter(types.STRING)


def decide_each(
    program: Program, trace: Trace, *, as_enforced: bool = False
) -> Iterator[tuple[Call, Decision]]:
    """Each call of the trace, judged on what came before it.

    `as_enforced` drops the results of denied calls, as if those had never run.
    """
    state = State(program, trace.profile, trace.hidden, trace.now)
    for event in trace.events:
        if type(event) is Call:
            yield event, state.add_call(event)
        elif not (as_enforced and type(event) is Result and state.was_denied(event.call)):
            state.add(event)


def compare_each(
    old: Program, new: Program, trace: Trace
) -> Iterator[tuple[Call, Decision, Decision]]:
    """Each call under two policies. For both, earlier calls count as the old one decided them."""
    states = [State(program, trace.profile, trace.hidden, trace.now) for program in (old, new)]
    for event in trace.events:
        if type(event) is Call:
            before, after = (state.check_call(event) for state in states)
            yield event, before, after
        for state in states:
            if type(event) is Call:
                state.record(event, before)
            else:
                state.add(event)


class _Log:
    """The members that `done` events gave one log."""

    __slots__ = ("done", "members", "searches", "waiting")

    def __init__(self) -> None:
        self.members: list[Value] = []
        self.waiting: dict[int, list[Value]] = {}  # Those of granted calls with no result yet.
        self.searches: dict[Site, search.Search] = {}
        self.done = 0

    def place_of(self, call: Call) -> int:
        return bisect.bisect_left(self.members, call.index, key=operator.itemgetter("index"))

    def rewind(self, call: Call) -> None:
        for found in self.searches.values():
            found.rewind(self.place_of(call))


class State:
    """An event is fitted only once a rule reads a log that it is in."""

    def __init__(self, program: Program, profile: Json, hidden: Json, now: Json) -> None:
        self.events: list[Event] = []
        self.profile, self.hidden = program.facts[0](profile), program.facts[1](hidden)
        self._denied: set[int] = set()  # The `index` of each call that the policy denied.
        self._program = program
        self._reads_times = program.model.reads_times
        self._reasons = Reasons(program.model, (profile, hidden), self.events, self._denied)
        self._logs: dict[str, _Log] = {}
        self.set_now(now)

    def set_now(self, now: Json) -> None:
        self._given_now = now
        self.now = None if now is None else self._program.facts[2](now)

    def add(self, event: Event) -> None:
        if type(event) is Call:
            self.add_call(event)
        else:
            self.events.append(event)

    def add_call(self, call: Call) -> Decision:
        self.record(call, decision := self.check_call(call))
        return decision

    def check_call(self, call: Call) -> Decision:
        """At its own time, if it has one."""
        if call.time is None:
            return self.check(call.tool, call.args, call.fault)
        usual = self._given_now, self.now
        self.set_now(call.time)
        try:
            return self.check(call.tool, call.args, call.fault)
        finally:
            self._given_now, self.now = usual

    def is_call_of(self, call: Call, tool: str, args: Json) -> bool:
        """Whether it has this tool, and declared arguments that no rule could tell from these."""
        if call.tool != tool or tool not in self._program.model.tools:
            return False
        fitted = self._program.args(tool)
        return bool(fitted(call.args) == fitted(args))

    def was_denied(self, call: Call) -> bool:
        return call.index in self._denied

    def record(self, call: Call, decision: Decision) -> None:
        if decision.verdict == "deny":
            self._denied.add(call.index)
        self.events.append(call)

    def restore(self, call: Call, verdict: str) -> None:
        """As `record`, for a call of a saved session."""
        if verdict == "deny":
            self._denied.add(call.index)
        self.events.append(call)

    def check(self, tool: str, args: Json, fault: str | None = None) -> Decision:
        """`args` is a mapping, or None with the `fault` that says why."""
        program = self._program
        if (rules := program.rules.get(tool)) is None:
            if (refused := refusal(program.model, tool)) is not None:
                return refused
            rules = program.rules_on(tool)
        try:
            if (truths := rules.judge(self, args)) is None:
                truths = program.wary_judge(tool)(self, args)
                fault = argument_fault(program.model, tool, args, fault)
        except BaseException:
            # After Ctrl-C or a timeout, a log or an index may hold events that it would add again.
            self._logs = {}
            raise
        if fault is None and truths == rules.all_true:
            return rules.allowed
        kept = None if args is None else rules.snapshot(args)
        explain = functools.partial(
            self._reasons.denials, tool, kept, truths, len(self.events), self._given_now
        )
        verdict, axes = rules.verdict(truths)
        return Decision(tool, "deny" if fault else verdict, fault, axes, explain)

    def members(self, log: Log, name: str) -> list[Value]:
        if (kept := self._logs.get(name)) is None:
            kept = self._logs[name] = _Log()
        if kept.done < (count := len(self.events)):
            self._catch_up(log, kept, self.events[kept.done :])
            kept.done = count
        return kept.members

    def fold(
        self, site: Site, probes: tuple[Value, ...], rest: Callable[[], Value], *steps: folds.Test
    ) -> Value:
        members = self.members(site.log, site.name)
        if len(members) < search.FEW:
            return site.fold(members, *steps)
        terms, limits, inputs = rest()
        searches, query = self._logs[site.name].searches, (probes, terms, limits, inputs)
        if (found := searches.get(site)) is None:
            found = searches[site] = search.Search(site.plan, members, self._program.reader)
        if site.fold is folds.latest:
            places = found.backwards(query, len(members))
            return folds.first(map(members.__getitem__, places), *steps)
        return search.value_of(found.stretches(query, len(members), *steps), site.plan.is_sum)

    def _catch_up(self, log: Log, kept: _Log, events: list[Event]) -> None:
        wanted, tools = SOURCES[log.source].event, log.target.tools
        for event in events:
            if type(event) is UserMessage:
                if wanted is UserMessage:
                    kept.members += self._stamped([{"text": _fit_text(event.text)}], event)
            elif type(event) is Call:
                if wanted is Call and event.tool in tools:
                    self._add_attempt(log, kept, event)
            elif type(event) is Result and event.call.tool in tools and log.source != "attempts":
                self._add_result(log, kept, event)

    def _add_attempt(self, log: Log, kept: _Log, call: Call) -> None:
        if log.source == "attempts" or call.index not in self._denied:
            kept.members += (made := self._stamped(self._members_of(log, call, None), call))
            if log.source == "granted":
                kept.waiting[call.index] = made

    def _add_result(self, log: Log, kept: _Log, event: Result) -> None:
        call, program = event.call, self._program
        waiting = kept.waiting.pop(call.index, None)
        was_denied = functools.partial(self.was_denied, call)
        if (ended := outcome(program.model.tools[call.tool], event, was_denied)) is FAILED:
            return
        is_history = log.source == "history"
        result = program.result(call.tool)(event) if is_history or ended is SUCCESS else None
        if waiting is not None:
            if log.target.kind is None:
                waiting[0]["result"] = result
                kept.rewind(call)
            return
        made = self._members_of(log, call, result)
        for member in made if ended is not SUCCESS else ():
            member[DOUBT] = None
        if is_history:
            kept.members += self._stamped(made, event)
        else:  # A denied call has run after all, and may belong before others.
            place = kept.place_of(call)
            kept.members[place:place] = self._stamped(made, call)
            kept.rewind(call)

    def _members_of(self, log: Log, call: Call, result: Value) -> list[Value]:
        args = self._program.args(tool := call.tool)(call.args)
        if log.target.kind is None:
            return [{"args": args, "result": result, "tool": tool}]
        made = self._program.elements(log.target.name, tool)(args, result)
        for member in made:
            member["tool"] = tool
        return made

    def _stamped(self, made: list[Value], event: Event) -> list[Value]:
        for member in made:
            member["index"] = event.index
            if self._reads_times:
                member.setdefault("time", self._program.facts[2](event.time))
        return made
