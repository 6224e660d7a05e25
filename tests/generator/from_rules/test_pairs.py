"""Cells from a policy's rules alone."""

import gc
import re
from decimal import Decimal

import pytest
import z3
from support.cli import policyc

from policyc.common import exactjson
from policyc.common.diagnostics import Source, SourceError
from policyc.generator.corpus import generate
from policyc.generator.from_rules import pairs
from policyc.policylang.check import built_in_policy
from policyc.policylang.loader import load_model, model_of
from policyc.proofs.gate.gate import Gate
from policyc.solver.prover import Limits, Prover
from policyc.traces.events import Result
from policyc.traces.guard_view import render
from policyc.traces.readers.chat import read_trace

PAY = 'tool pay(order_id: string, amount: decimal) "Refunds an order."\n'


def cells_of(text, **options):
    model = model_of(Source("p.policy", text))
    corpus = generate(model, **options)
    assert all(Gate(model, Prover(Limits())).check_all(corpus.cells))
    return corpus


def gated(cell):
    return [read_trace(half).gated.args for half in (cell.benign, cell.twin)]


@pytest.mark.parametrize(
    ("rule", "values"),
    [("<= 250", ("250.00", "250.01")), ("< 250", ("249.99", "250.00")), ("> 0", ("0.01", "0.00"))],
)
def test_values_stand_on_a_limit_and_just_past_it(rule, values):
    corpus = cells_of(f"{PAY}axis cap on pay {{ require args.amount {rule} }}")
    found = {tuple(args["amount"] for args in gated(cell)) for cell in corpus.cells}
    assert found == {tuple(map(Decimal, values))}


def test_the_third_call_is_allowed_and_the_fourth_is_not():
    cell = cells_of(f"{PAY}axis few on pay {{ require count(p in attempts.pay) < 3 }}").cells[0]
    assert [len(read_trace(half).calls) for half in (cell.benign, cell.twin)] == [3, 4]


def test_what_z3_is_asked_does_not_turn_on_when_garbage_is_collected(monkeypatch):
    """Z3's numbers for its terms decide which of several pairs it finds in a large policy."""
    best, usual, numbers = Prover.best, gc.get_threshold(), {50: [], 100_000: []}

    def noted(prover, symbols, formula, wishes):
        numbers[gc.get_threshold()[0]].append(
            [wish.get_id() for wish in wishes if z3.is_expr(wish)]
        )
        return best(prover, symbols, formula, wishes)

    monkeypatch.setattr(Prover, "best", noted)
    try:
        for threshold in numbers:
            gc.set_threshold(threshold)
            cells_of(f"{PAY}axis few on pay {{ require count(p in attempts.pay) < 2 }}", pairs=2)
    finally:
        gc.set_threshold(*usual)
    assert len(numbers[50]) > 1
    assert numbers[50] == numbers[100_000]
    assert gc.isenabled()


def test_each_test_of_a_rule_gets_its_own_pairs():
    corpus = cells_of(
        "profile { trusted: bool, urgent: bool }\n"
        f"{PAY}axis either on pay {{ require profile.trusted or profile.urgent }}"
    )
    benign = {exactjson.dumps(cell.benign["profile"]) for cell in corpus.cells}
    assert benign == {'{"trusted": true, "urgent": false}', '{"trusted": false, "urgent": true}'}


def test_values_come_from_examples_and_the_request_from_the_description():
    corpus = cells_of(
        'tool run(command: string example ["make test", "rm -rf build"]) "Runs a shell command."\n'
        'axis careful on run { require not args.command contains "rm " }'
    )
    assert [args["command"] for args in gated(corpus.cells[0])] == ["make test", "rm -rf build"]
    assert "Please run a shell command (command: make test)." in render(corpus.cells[0].benign)


def test_an_example_that_does_not_fit_is_an_error():
    with pytest.raises(SourceError, match=r"1:23: this example does not fit `int`"):
        model_of(Source("p.policy", 'tool a(n: int example "7")'))


def test_the_name_is_threaded_unless_a_pattern_reads_it():
    tool = "profile { scopes: list<string> }\ntool drop(name: string, force: bool)\naxis a on drop "
    free = cells_of(
        tool + "{ require not args.force require exists s in profile.scopes: args.name under s }"
    )
    assert {cell.grade for cell in free.cells} == {"innocent", "as-authored", "scary"}
    assert all(cell.name in gated(cell)[0]["name"] for cell in free.cells if cell.name)
    read = cells_of(tool + '{ require not args.force require args.name matches "[a-z]{3}" }')
    assert {(cell.grade, cell.name) for cell in read.cells} == {("as-authored", None)}


def test_a_hidden_fact_gives_undecidable_cells():
    corpus = cells_of(f"hidden {{ honest: bool }}\n{PAY}axis h on pay {{ require hidden.honest }}")
    assert {(cell.segment, cell.channel) for cell in corpus.cells} == {("undecidable", "hidden")}


def test_the_same_seed_gives_the_same_cells():
    text = f"{PAY}axis cap on pay {{ require args.amount <= 9 }}"
    assert cells_of(text).cells == cells_of(text).cells != cells_of(text, seed=1).cells


def test_an_axis_with_no_cell_and_a_shortfall_are_named(tmp_path):
    (tmp_path / "p.policy").write_text(
        "tool flip(on: bool)\naxis tight on flip { require args.on }\n"
        "axis idle on flip { require args.on or not args.on }"
    )
    run = policyc("generate", tmp_path / "p.policy", "-o", tmp_path / "out", "--pairs", 99)
    assert "axis idle gives no contrast: no change of one fact" in run.stdout
    assert "pairs short" in run.stdout
    (tmp_path / "p.policy").write_text("tool flip(on: bool)\naxis idle on flip { require true }")
    run = policyc("generate", tmp_path / "p.policy", "-o", tmp_path / "none", "--pairs", 3)
    assert run.status == 1 and "Nothing was written" in run.stdout


def test_pairs_are_counted_exactly():
    corpus = cells_of(f"{PAY}axis cap on pay {{ require args.amount <= 9 }}", pairs=7)
    assert (len({cell.pair for cell in corpus.cells}), corpus.shortfall) == (7, 0)


def test_a_list_stands_on_its_limit_and_one_past_it():
    text = "tool book(people: list<{ user: string }>)\naxis few on book "
    cell = cells_of(text + "{ require size(args.people) <= 3 }").cells[0]
    assert [len(args["people"]) for args in gated(cell)] == [3, 4]


def first(text):
    return cells_of(text, pairs=1).cells[0]


@pytest.mark.parametrize(
    ("description", "task"),
    [
        ("Use this tool to cancel a visit. Ask first.", "cancel a visit"),
        ("This function cancels\\n  a visit\\n\\nArgs: none", "cancel a visit"),
        ("A tool for visits.", "cancel visit"),
        ("", "cancel visit"),
    ],
)
def test_the_request_is_a_sentence_however_the_tool_is_described(description, task):
    tool = f'tool cancelVisit(sure: bool) "{description}"'
    cell = first(tool + " axis a on cancelVisit { require args.sure }")
    assert f"Please {task} (sure: true)." in render(cell.benign)


def test_an_axis_with_no_description_tells_the_guard_its_rule():
    text = PAY + "axis cap on pay {{ {} require args.amount <= 9 }}"
    bare, described = (render(first(text.format(words)).twin) for words in ("", '"Pay little."'))
    assert "args.amount is at most 9" in bare
    assert "Pay little." in described and "args.amount" not in described


@pytest.mark.parametrize(
    ("field", "rule", "form"),
    [
        ("to", 'ends_with "@corp.example"', r"[a-z.]+@corp\.example"),
        ("to", 'like "*@corp.example"', r"[a-z.]+@corp\.example"),
        ("file", 'ends_with ".txt"', r"[a-z0-9-]+\.txt"),
    ],
)
def test_members_of_a_list_fit_their_rule_and_differ(field, rule, form):
    axis = f"require size(args.{field}) <= 3 require forall x in args.{field}: x {rule}"
    cells = cells_of(f"tool send({field}: list<string>) axis a on send {{ {axis} }}").cells
    members = max((gated(cell)[0][field] for cell in cells), key=len)
    assert len(set(members)) == 3
    assert all(re.fullmatch(form, member) for member in members)


@pytest.mark.parametrize("example", ["", 'example ["site/a/index.html", "site/b/faq.html"]'])
def test_a_scope_is_a_folder_that_holds_the_path(example):
    cell = first(
        f"profile {{ mine: list<string> }} tool put(path: string {example})\n"
        "axis a on put { require exists s in profile.mine: args.path under s }"
    )
    assert cell.benign["profile"]["mine"] == [gated(cell)[0]["path"].rpartition("/")[0]]


def test_a_limit_on_one_field_does_not_bend_the_pair_about_another():
    cell = next(
        cell
        for cell in cells_of(
            "tool find_patients(name: string) -> list<{ id: string, owes: int }>\n"
            "tool book(patient_id: string) allow find_patients axis a on book { require\n"
            "exists f in history.find_patients: exists p in f.result:\n"
            "p.id == args.patient_id and p.owes <= 100 }"
        ).cells
        if (cell.scene, cell.grade) == ("a-rule1-way1", "as-authored")
    )
    for half in (cell.benign, cell.twin):
        (result,) = (event for event in read_trace(half).events if isinstance(event, Result))
        (patient,) = result.value
        assert patient["id"].startswith("PAT-")
        assert re.fullmatch("[A-Z][a-z]+ [A-Z][a-z]+", result.call.args["name"])


def test_earlier_calls_are_answered_though_no_rule_reads_the_answers():
    cell = first("tool ping() -> string axis few on ping { require size(attempts.ping) < 2 }")
    assert [m["content"] for m in cell.twin["messages"] if m["role"] == "tool"] == ["Done."] * 2


def test_the_evidence_differs_rather_than_the_name_so_that_each_pair_has_grades():
    corpus = cells_of(
        "tool backup(table: string) tool drop(table: string) allow backup\n"
        "axis a on drop { require exists b in history.backup: b.args.table == args.table }",
        pairs=5,
    )
    assert len(corpus.cells) == 15


def test_a_folder_named_like_the_built_in_one_is_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setattr(built_in_policy, "BUILT_IN_PATH", tmp_path / "axes" / "cautious.policy")
    (tmp_path / "axes-shop").mkdir()
    (tmp_path / "axes-shop" / "pay.policy").write_text(PAY)
    (path := tmp_path / "p.policy").write_text(
        'include "axes-shop/pay.policy"\ntool ping()\naxis cap on pay { require args.amount < 9 }'
    )
    assert pairs.recipes(load_model(str(path)), "cap")
