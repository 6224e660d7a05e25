"""The denials of a growing trace. Nothing is done until one is asked for, however late."""

from collections.abc import Container, Sequence

import attrs

from policyc.common.exactjson import Json
from policyc.policylang.decision import Past
from policyc.policylang.explain.deciders import Finder, Memory
from policyc.policylang.explain.denial import Denial, Truths, denials
from policyc.policylang.explain.value_tree import Explainer
from policyc.policylang.semantics import types
from policyc.policylang.semantics.core import Log
from policyc.policylang.semantics.evaluator import Element, Scope
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.sources import bears_on
from policyc.policylang.semantics.values import fit
from policyc.traces.events import Call, Event, Trace

_NO_FACTS = Trace((), None, None, None)


@attrs.define
class Reasons:
    """`events` and `denied` are the state's own, which only grow."""

    model: Model
    facts: tuple[Json, Json]  # The profile and the hidden facts, as given.
    events: Sequence[Event]
    denied: Container[int]
    _known: "tuple[Past, Memory, _Logs] | None" = None

    def denials(
        self, tool: str, args: Json, truths: Truths, count: int, now: Json
    ) -> tuple[Denial, ...]:
        """Of a call that was checked after `count` events."""
        # It is put back at the end: after Ctrl-C or a timeout, it might count an event twice.
        known, self._known = self._known, None
        # A result changes `granted`, so that log can't answer for a time before its last event.
        if known is None or (self.model.granted and count < known[2].count):
            logs = _Logs(self.model, self.events, self.denied)
            known = Past(self.model, Trace((), *self.facts, None)), Memory(logs.events_of), logs
        facts, memory, logs = known
        logs.count = max(logs.count, count)
        scope = facts.scope(Call(-1, -1, tool, args, None)).bind("now", fit(now, types.TIME))
        finder = Finder(memory, self.events[count - 1].index + 1 if count else 0)
        found = denials(self.model, scope, truths, Explainer(finder))
        self._known = known
        return found


@attrs.define
class _Logs:
    """An event is fitted only once a denial reads a log that it is in."""

    model: Model
    events: Sequence[Event]
    denied: Container[int]
    count: int = 0  # Of the events that are read.
    _pasts: dict[str, tuple[int, Past, Scope]] = attrs.Factory(dict)  # After so many events.

    def events_of(self, log: Log) -> tuple[Sequence[Element], Sequence[int]]:
        if (name := log.name) not in self._pasts:
            past = Past(self.model, _NO_FACTS, self.denied)
            self._pasts[name] = 0, past, past.scope(Call(-1, -1, "", None, None))
        done, past, scope = self._pasts[name]
        for event in self.events[done : self.count]:
            if bears_on(event, log):
                past.add(event)
        self._pasts[name] = self.count, past, scope
        return scope.logs[log.source], past.answered
