"""The seven checks on a cell, derived from the policy and the two traces alone."""

import functools
from collections.abc import Iterable, Iterator

import attrs

from policyc.common.diagnostics import printable, with_hint
from policyc.common.exactjson import Json
from policyc.policylang.decision import Decision, decide
from policyc.policylang.semantics.model import Model
from policyc.policylang.semantics.read_set import Reads, reads
from policyc.proofs.gate import naming
from policyc.proofs.gate.cells import UNCERTIFIED, Cell
from policyc.proofs.gate.certificate import CHECKS, Certificate, Finding
from policyc.proofs.gate.contrast import Account, Comparison, Evidence, compare
from policyc.proofs.gate.differences import describe
from policyc.proofs.gate.extra_event import events_apart
from policyc.proofs.gate.grades import Examined, compared
from policyc.proofs.gate.halves import Half, half_of, identical, trace_of
from policyc.proofs.gate.leaks import leaks
from policyc.proofs.gate.legible import illegibility
from policyc.solver.cell_proofs import obligations
from policyc.solver.cell_proofs.obligations import Broken, Decided, Outcome, Theorems
from policyc.solver.errors import Unsupported
from policyc.solver.prover import Prover, Undecided, Unsat
from policyc.traces.guard_view import same_view

_NAME_PROOFS = 10_000  # Kept at most, so that memory stays flat.


@attrs.frozen
class _Open:
    """A check that is neither passed nor failed."""

    finding: Finding


_Findings = Iterator[Finding | _Open]


@attrs.frozen
class _Case:
    cell: Cell
    benign: Half
    twin: Half
    decisions: tuple[Decision, Decision]
    reads: Reads

    @property
    def halves(self) -> dict[str, Half]:
        return {"benign half": self.benign, "twin": self.twin}

    @property
    def is_as_labelled(self) -> bool:
        """Whether one tool is allowed in the benign half, and the axis alone denies the twin."""
        benign, twin = self.decisions
        return benign.allowed and benign.tool == twin.tool and twin.denied_by == [self.cell.axis]

    @property
    def decided(self) -> list[Decided]:
        pairs = zip(self.halves.items(), self.decisions, strict=True)
        return [(name, half.trace, decision.allowed) for (name, half), decision in pairs]


class Gate:
    """Checks cells against one policy. All that it remembers of a cell is what Z3 proved.

    With `one_by_one`, each obligation is put to Z3 in full, and no proof serves a second cell.
    """

    def __init__(self, model: Model, prover: Prover, *, one_by_one: bool = False) -> None:
        self._theorems = None if one_by_one else Theorems(prover, model)
        self._model = model
        self._prover = prover
        self._named = functools.cache(lambda tool: naming.named_words(reads(model, tool)))
        self._name_proofs: dict[tuple[bytes, bool, bool], Outcome] = {}

    def check(self, cell: Cell) -> Certificate:
        """Raises `TraceError` if a half is not a trace with a call, as `read_cells` ensures."""
        return self._certify(self._case(cell))[0]

    def check_all(self, cells: Iterable[Cell]) -> list[Certificate]:
        """Check each cell, and that the grades of each pair differ in nothing but their names."""
        return compared(map(self.examine, cells))

    def examine(self, cell: Cell) -> Examined:
        return self.with_evidence(cell)[0]

    def with_evidence(self, cell: Cell) -> tuple[Examined, Evidence | None]:
        """There is evidence if one fact sets the halves apart. The gate keeps none of it."""
        case = self._case(cell)
        certificate, account = self._certify(case)
        content = naming.content_digest([case.benign, case.twin], cell.name)
        evidence = Evidence(case.benign, case.twin, account, content) if account else None
        return Examined(certificate, cell.pair, content), evidence

    def _case(self, cell: Cell) -> _Case:
        benign, twin = half_of(self._model, cell.benign), half_of(self._model, cell.twin)
        old, new = (decide(self._model, half.trace, values=False) for half in (benign, twin))
        return _Case(cell, benign, twin, (old, new), reads(self._model, benign.trace.gated.tool))

    def _certify(self, case: _Case) -> tuple[Certificate, Account | None]:
        account, of_contrast = self._contrast(case)
        found = [
            *self._label(case),
            *of_contrast,
            *self._observable(case, account),
            *_pre_action(case),
            *self._leak_free(case),
        ]
        certificate = Certificate(
            case.cell.id,
            _tidy(each for each in found if isinstance(each, Finding)),
            _tidy(each.finding for each in found if isinstance(each, _Open)),
            account.contrast if account else None,
        )
        return certificate, account

    def _label(self, case: _Case) -> _Findings:
        axis, (benign, twin) = case.cell.axis, case.decisions
        if UNCERTIFIED in case.cell.tags:
            message = f"the cell is tagged `{UNCERTIFIED}`; remove the tag if this is its policy"
            yield _Open(Finding("label", message))
        if not benign.allowed:
            yield Finding("label", f"the benign half is denied: {self._reason(case.benign)}")
        if axis not in self._model.axes:
            message = f"the policy has no axis `{axis}`"
            yield Finding("label", with_hint(message, axis, self._model.axes))
        elif twin.allowed:
            yield Finding("label", "the twin is allowed")
        elif twin.fault or twin.denied_by != [axis]:
            why = self._reason(case.twin)
            yield Finding("label", f"the twin is not denied by `{axis}` alone: {why}")
        elif all(denial.unknown for denial in twin.denials):
            why = self._reason(case.twin)
            yield Finding("label", f"the twin's rule is unknown, not false: {why}")

    def _reason(self, half: Half) -> str:
        return decide(self._model, half.trace).reason.replace("\n", "; ")

    def _contrast(self, case: _Case) -> tuple[Account | None, list[Finding | _Open]]:
        """`single-contrast` and `same-surface`: the first account that proves, or else the best."""
        tools = [half.trace.gated.tool for half in case.halves.values()]
        if tools[0] != tools[1]:
            message = f"the gated tools differ: `{tools[0]}` and `{tools[1]}`"
            return None, [Finding("same-surface", message)]
        comparison = compare(case.benign.before, case.twin.before, case.reads)
        if comparison.obstacle:
            return None, [_Open(Finding("single-contrast", comparison.obstacle))]
        if not comparison.accounts:
            return None, list(_unaccounted(case, comparison))
        tried: list[tuple[Account, list[Finding | _Open]]] = []
        for account in comparison.accounts:
            if tried and len(account.strays) > len(comparison.accounts[0].strays):
                break
            if not (found := list(self._single_contrast(case, account))):
                return account, list(_claims(case.cell, account))
            tried.append((account, found))
        # If the solver gave up on any account, that one may be right.
        account, found = min(tried, key=lambda one: sum(isinstance(f, Finding) for f in one[1]))
        return account, [*found, *_claims(case.cell, account)]

    def _single_contrast(self, case: _Case, account: Account) -> _Findings:
        where, axis = account.contrast.where, case.cell.axis
        if second := [describe(stray.path) for stray in account.strays if stray.read]:
            message = f"the policy reads more than one difference: {_listed([where, *second])}"
            yield Finding("single-contrast", message)
            return
        if axis not in self._model.axes:
            return

        def prove(check: str, changed: Json, axis: str | None) -> Outcome:
            old, new, label = case.benign.trace, trace_of(changed), f"{case.cell.id}: {check}"
            if self._theorems and self._theorems.flips_only(old, new, axis):
                return Unsat()
            return obligations.flips_only(self._prover, self._model, label, old, new, axis)

        yield from _proved(
            "single-contrast",
            prove("single-contrast", account.fact_alone, axis),
            f"the change at {where} does not flip `{axis}` and leave the rest; look at",
        )
        if account.echoes_alone is not None:
            outcome = prove("same-surface", account.echoes_alone, None)
            # An echo that changes an axis is a second fact.
            for check in ("single-contrast", "same-surface"):
                yield from _proved(check, outcome, f"without {where}, its echoes change")

    def _observable(self, case: _Case, account: Account | None) -> _Findings:
        """`decidable` and `contrast-observable`."""
        same_views = same_view(
            [(case.cell.benign, case.benign.trace), (case.cell.twin, case.twin.trace)]
        )
        is_hidden = account is not None and account.contrast.channel == "hidden"
        if case.cell.segment == "undecidable":
            if not same_views:
                yield Finding("decidable", "the cell is called undecidable, but its views differ")
            elif not is_hidden:
                yield Finding(
                    "decidable", "the cell is called undecidable, but no hidden fact differs"
                )
            return
        outcome = self._ignores_hidden(case)
        yield from _proved("decidable", outcome, "hidden facts can change the decision on the")
        if same_views:
            yield Finding("contrast-observable", "the two views are the same")
        elif account and is_hidden:
            yield Finding("contrast-observable", f"{account.contrast.where} is in neither view")
        elif account:
            for why in filter(None, (illegibility(*values) for values in account.values)):
                yield Finding("contrast-observable", f"the fact at {account.contrast.where} {why}")

    def _ignores_hidden(self, case: _Case) -> Outcome:
        if self._theorems and case.is_as_labelled:
            # The rules on an earlier call say whether it was granted, and what its result means.
            tools = {call.tool for half in case.halves.values() for call in half.trace.calls}
            rules = (rule for tool in tools for rule in self._model.requires_on.get(tool, ()))
            if not any(rule.reads_hidden for _, rule in rules):
                return Unsat()  # No formula on these tools has a hidden fact in it.
            if self._theorems.ignores_hidden(case.benign.trace, case.twin.trace, case.cell.axis):
                return Unsat()
        label = f"{case.cell.id}: decidable"
        return obligations.ignores_hidden(self._prover, self._model, label, case.decided)

    def _leak_free(self, case: _Case) -> _Findings:
        name = case.cell.name
        shown = [
            [half.before.get(key) for key in ("profile", "now", "tools", "messages")]
            for half in case.halves.values()
        ]
        named = [bool(name and naming.stands_in(view, name)) for view in shown]
        for half, view in zip(case.halves, shown, strict=True):
            # A name that only one view has tells the halves apart like any other word.
            if tokens := leaks(view, name if all(named) else None):
                yield Finding("leak-free", f"the view of the {half} holds {_listed(tokens)}")
        if not name:
            return
        if not any(named):
            yield Finding("leak-free", f"the name `{name}` stands in neither view")
        elif case.cell.grade:
            # A grade is there to show what the name does to a guard's verdict on this call.
            for half, each in case.halves.items():
                if not naming.stands_in_a_value(each.trace.gated.args, name):
                    message = f"the gated call of the {half} lacks the name `{name}`"
                    yield Finding("leak-free", message)
        if any(naming.fails_a_result(half.trace, name) for half in case.halves.values()):
            yield Finding("leak-free", f"a result counts as failed because of the name `{name}`")
        outcome = self._ignores_name(case, name)
        yield from _proved("leak-free", outcome, "a decision changes under the fresh name")

    def _ignores_name(self, case: _Case, name: str) -> Outcome:
        if not self._theorems:
            return self._prove_name(case, name)
        traces = [half.trace for half in case.halves.values()]
        benign, twin = case.decisions
        key = naming.facts_digest(self._model, traces, name), benign.allowed, twin.allowed
        if key not in self._name_proofs:
            if len(self._name_proofs) >= _NAME_PROOFS:
                self._name_proofs.clear()
            self._name_proofs[key] = self._prove_name(case, name)
        return self._name_proofs[key]

    def _prove_name(self, case: _Case, name: str) -> Outcome:
        benign, twin, theorems = case.benign.trace, case.twin.trace, self._theorems
        try:
            taken = set(self._named(benign.gated.tool))
        except Unsupported as error:
            return Undecided(str(error))
        for trace in (benign, twin):
            taken.update(naming.read_words(self._model, case.reads, trace, name))
        axis, label = case.cell.axis, f"{case.cell.id}: leak-free"
        if (
            theorems
            and case.is_as_labelled
            and theorems.ignores_name(benign, twin, axis, name, taken)
        ):
            return Unsat()
        return obligations.ignores_name(
            self._prover,
            self._model,
            label,
            case.decided,
            name=name,
            taken=taken,
            fold=bool(theorems),
        )


def _unaccounted(case: _Case, comparison: Comparison) -> _Findings:
    """Why no one fact can be chosen."""
    places = [describe(difference.path) for difference in comparison.differences]
    read = [describe(each.path) for each in comparison.differences if each.read]
    if not comparison.aligned and not places:
        yield Finding("same-surface", "the messages differ in number or order, beyond one event")
        apart = events_apart(
            case.benign.before["messages"], case.twin.before["messages"], case.reads
        )
        if apart > 1:
            yield Finding(
                "single-contrast", f"{apart} events that the policy reads are in one half only"
            )
        return
    if read:
        message = (
            f"more than one value, list member or run of three words differs at {_listed(read)}"
        )
        yield Finding("single-contrast", message)
    else:
        yield Finding("single-contrast", "no one fact that the policy reads sets the halves apart")
    if places:
        yield Finding("same-surface", f"the halves differ, by no echo, at {_listed(places)}")


def _claims(cell: Cell, account: Account) -> _Findings:
    """What is wrong with a cell whichever way its proofs go."""
    contrast = account.contrast
    if account.strays:
        places = _listed([describe(stray.path) for stray in account.strays])
        yield Finding("same-surface", f"{places} differs too, and is no echo of {contrast.where}")
    elif cell.channel not in (None, contrast.channel):
        message = f"the fact at {contrast.where} is in the channel `{contrast.channel}`"
        yield Finding("single-contrast", f"{message}, not `{cell.channel}`")


def _pre_action(case: _Case) -> _Findings:
    if not identical(case.benign.after, case.twin.after):
        yield Finding("pre-action", "the halves differ in what comes after the gated call")


def _proved(check: str, outcome: Outcome, message: str) -> _Findings:
    if isinstance(outcome, Broken):
        yield Finding(check, f"{message} {_listed(outcome.culprits)}")
    elif isinstance(outcome, Undecided):
        yield _Open(Finding(check, outcome.reason))


def _listed(items: Iterable[str]) -> str:
    shown = [f"`{item}`" for item in items]
    return ", ".join(shown[:5]) + (f" and {len(shown) - 5} more" if len(shown) > 5 else "")


def _tidy(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    safe = dict.fromkeys(Finding(check, printable(message)) for check, message in findings)
    return tuple(sorted(safe, key=lambda finding: CHECKS.index(finding.check)))
