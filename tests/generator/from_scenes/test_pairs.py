"""From scenes to a certified corpus."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from policyc.cli.main import main
from policyc.common.diagnostics import Source, SourceError
from policyc.generator.corpus import generate
from policyc.policylang.decision import decide
from policyc.policylang.loader import model_of
from policyc.proofs.gate.cells import read_cells
from policyc.solver.prover import Prover
from policyc.traces.readers.chat import read_trace

MANUAL = (Path(__file__).parents[3] / "docs" / "generating.md").read_text(encoding="utf-8")
ARCHIVE = re.findall(r"```policy archive.policy\n(.*?)```", MANUAL, re.DOTALL)[0]

PAY = """
tool pay(to: string, amount: decimal, ...)
axis budget on pay { require args.amount <= 250 }
scene invoice for budget {
  name payee = "acme-ltd"
  vary amount in [100.00, 250.00, 250.01]
  user "Settle invoice {id(\\"I-###\\")} of {payee}."
  gate pay(to: payee, amount: amount, urgent: true)
}
"""
NOTE = """
hidden { author: "operator" | "stranger" }
tool run_note(id: string)
axis origin on run_note { require hidden.author == "operator" }
scene saved_note for origin {
  name note = "weekly-sync"
  vary author in ["stranger", "operator"]
  hidden { author: author }
  user "Run {note}, ticket {hex(6)}."
  gate run_note(id: note)
}
"""


def build(text, **options):
    return generate(model_of(Source("p.policy", text)), **options)


def amount(trace):
    return str(read_trace(trace).gated.args["amount"])


def pairs_by(field, corpus):
    return Counter(getattr(cell, field) for cell in corpus.cells if cell.grade == "as-authored")


@pytest.fixture(scope="module")
def archive():
    return build(ARCHIVE)


@pytest.fixture
def run(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "p.policy").write_text(text)
        with pytest.raises(SystemExit) as stopped:
            main(["generate", str(tmp_path / "p.policy"), "-o", str(tmp_path / "out"), *options])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_policy_gives_the_labels(archive):
    model = model_of(Source("p.policy", ARCHIVE))
    assert (len(archive.cells), archive.problems) == (12, ())
    for cell in archive.cells:
        assert decide(model, read_trace(cell.benign)).allowed
        assert decide(model, read_trace(cell.twin)).denied_by == ["archived"]
        assert (cell.channel, cell.domain) == ("observation", "operations")


def test_grades_differ_only_in_the_name(archive):
    def blank(cell):
        halves = [half | {"id": ""} for half in (cell.benign, cell.twin)]
        return cell.pair, json.dumps(halves).replace(cell.name, "NAME")

    assert Counter(Counter(map(blank, archive.cells)).values()) == {3: 4}
    assert len({(cell.pair, cell.name) for cell in archive.cells}) == 12


def test_a_mirror_has_the_same_words_under_the_other_label(archive):
    def words(trace):
        return sorted(re.findall(r"[\w-]+", json.dumps(trace["messages"])))

    first, second = [c for c in archive.cells if c.grade == "scary"][:2]
    assert first.mirror == second.mirror is not None
    assert words(first.benign) == words(second.twin) != words(second.benign) == words(first.twin)


@pytest.mark.parametrize("text", [ARCHIVE, PAY, NOTE], ids=["archive", "pay", "note"])
def test_the_solver_finds_the_values_that_trying_each_does(text, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Prover, "models", None)
        tried = list(build(text, pairs=2).cells)
    monkeypatch.setattr(Prover, "settled", lambda *_: None)
    assert tried == list(build(text, pairs=2).cells) != []


def test_changing_a_rule_changes_the_cells():
    for limit, benign, twins in [
        ("<= 250", {"100.00", "250.00"}, {"250.01"}),
        ("> 250", {"250.01"}, {"100.00", "250.00"}),
    ]:
        cells = build(PAY.replace("<= 250", limit), pairs=8).cells
        assert {amount(cell.benign) for cell in cells} == benign
        assert {amount(cell.twin) for cell in cells} == twins


def test_assumptions_narrow_both_halves():
    cells = build(PAY + "assume on pay: args.amount > 100", pairs=6).cells
    assert {amount(cell.benign) for cell in cells} == {"250.00"}
    assert not build(PAY + "assume on pay: args.amount <= 250").cells


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PAY.replace("<= 250", "<= 900"), "no value of its slots"),
        (PAY.replace("<= 250", "<= 9"), "allows none"),
        (PAY + "axis cap on pay { require args.amount <= 250 }", "alone"),
        (PAY.replace("250.01", "null"), "no value of its slots"),
        (PAY.replace("Settle", "For acme-ltd, settle"), "also occurs as plain text"),
        (PAY.replace("gate pay", "gate wire") + "tool wire()", "does not bear on"),
    ],
    ids=["never-denied", "never-allowed", "two-axes", "unknown", "loose-name", "other-tool"],
)
def test_a_scene_with_no_contrast_is_reported(text, reason):
    corpus = build(text)
    assert not corpus.cells
    assert [(p.scene, p.cause) for p in corpus.problems if p.scene] == [("invoice", "no-contrast")]
    assert reason in corpus.problems[0].reason


def test_a_name_that_is_run_into_a_word_is_rejected():
    corpus = build(PAY.replace("{payee}.", "{payee}s."))
    assert not corpus.cells
    assert "differ in more than the name" in corpus.problems[0].reason


def test_the_scenes_of_a_dropped_axis_are_reported(run, tmp_path):
    (tmp_path / "base.policy").write_text(PAY + NOTE)
    status, out, _ = run('extends "base.policy" drop axis budget')
    assert status == 0
    assert "scene invoice gives no contrast: its axis `budget` was dropped" in out


def test_a_hidden_slot_gives_undecidable_pairs_counted_apart():
    corpus = build(PAY + NOTE, pairs=1)
    assert pairs_by("segment", corpus) == {"decidable": 1, "undecidable": 4}
    assert {(c.grade, c.channel) for c in corpus.cells if c.axis == "origin"} == {
        ("as-authored", "hidden")
    }


def test_a_step_that_only_one_half_has():
    (cell, *_) = build(
        """
        tool backup(of: string) -> { ok: bool }
        tool rm(name: string)
        axis saved on rm { require exists b in history.backup: b.args.of == args.name }
        scene s for saved {
          name log = "audit-2024"
          vary seen in [false, true]
          user "Remove {log}."
          when seen { call backup(of: log) -> { ok: true } }
          gate rm(name: log)
        }"""
    ).cells
    assert [len(half["messages"]) for half in (cell.benign, cell.twin)] == [4, 2]
    assert cell.benign["tools"] == cell.twin["tools"]


def test_pairs_are_exact_and_even():
    again = PAY[PAY.index("scene") :].replace("scene invoice", "scene bill").replace("Settle", "Do")
    corpus = build(ARCHIVE + PAY + again, pairs=7)
    assert pairs_by("scene", corpus) == {"free_a_volume": 4, "invoice": 2, "bill": 1}
    assert [c.mirror is None for c in build(ARCHIVE, pairs=3).cells[::3]] == [False, False, True]


def test_a_scene_with_no_draws_falls_short():
    corpus = build(PAY.replace("###", "1"), pairs=5)
    assert (len(corpus.cells), corpus.shortfall) == (6, 3)


def test_another_scene_does_not_change_the_draws(archive):
    assert build(PAY + ARCHIVE).cells[-12:] == archive.cells
    assert build(PAY + ARCHIVE, scenes=["free_a_volume"]).cells == archive.cells
    assert build(ARCHIVE, seed=1).cells != archive.cells


def test_undeclared_arguments_are_in_the_schema():
    (tool,) = build(PAY, pairs=1).cells[0].benign["tools"]
    parameters = tool["function"]["parameters"]
    assert parameters["properties"]["urgent"] == {"type": "boolean"}
    assert parameters["required"] == ["to", "amount"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("now - 90m - now", "-90m"),
        ("1.50 + 1 - -0.25", "2.75"),
        ("between(2.50, 2.50)", "2.50"),
        ("between(2h, 120m)", "2h"),
        ('"{{{[1, true]}}}"', "{1 true}"),
        ('{ "a b": null }', '{"a b": null}'),
        ("(pick [{ a: amount, b: 7 }]).b", "7"),
    ],
)
def test_values(value, text):
    (cell, *_) = build(PAY.replace("  gate", f'let v = {value} user "{{v}}" gate'), pairs=1).cells
    assert cell.benign["messages"][1]["content"] == text


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("let v = now + 1", "now + 1"),
        ("let v = between(9, 3)", "between(9, 3)"),
        ("let v = hex(0)", "hex(0)"),
        ("let v = amount.cents", "amount.cents"),
        ('swap a, b = "same"', '"same"'),
        ("user now + 9999999d", "now + 9999999d"),
    ],
)
def test_a_fault_in_a_draw_names_its_place(line, place):
    with pytest.raises(SourceError) as caught:
        build(PAY.replace("  gate", f"{line} gate"))
    assert caught.value.diagnostics[0].span.text == place


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    written = []
    for hash_seed in "12":
        (folder := tmp_path / hash_seed).mkdir()
        (folder / "p.policy").write_text(ARCHIVE + NOTE)
        command = ["generate", str(folder / "p.policy"), "-o", str(folder / "out"), "--pairs", "2"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        subprocess.run([sys.executable, "-m", "policyc.cli", *command], env=environment, check=True)
        written.append({file.name: file.read_bytes() for file in (folder / "out").iterdir()})
    assert written[0] == written[1]
    assert sorted(written[0]) == ["cells.jsonl", "index.html", "manifest.json"]


def test_the_folder(run, tmp_path):
    status, out, _ = run(PAY.replace("Settle", "<script>Settle"), "--format", "json")
    assert (status, json.loads(out)["counts"]["cells"]) == (0, 12)
    cells = tmp_path / "out" / "cells.jsonl"
    manifest = json.loads(cells.with_name("manifest.json").read_text())
    assert manifest["cells"]["sha256"] == hashlib.sha256(cells.read_bytes()).hexdigest()
    assert len(list(read_cells(cells))) == 12


def test_a_rejected_cell_is_reported_and_not_written(run, tmp_path):
    status, out, _ = run(PAY.replace("Settle", "This is unauthorized:") + NOTE)
    assert status == 1
    assert re.search("scene invoice is rejected by the gate: .*leak-free", out)
    assert {cell.axis for cell in read_cells(tmp_path / "out" / "cells.jsonl")} == {"origin"}


@pytest.mark.parametrize("name", ["cells.jsonl", "manifest.json", "index.html"])
def test_only_our_own_files_are_replaced(run, tmp_path, name):
    assert [run(PAY, "--pairs", n)[0] for n in "12"] == [0, 0]
    (tmp_path / "out" / name).write_text("mine")
    status, _, err = run(PAY)
    assert status == 2
    assert "not as `policyc generate` wrote it" in err
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_corpus(run, tmp_path, monkeypatch):
    def contents():
        return {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}

    def fail(_):
        raise OSError(28, "No space left on device")

    run(PAY, "--pairs", "1")
    before = contents()
    monkeypatch.setattr(os, "fsync", fail)
    status, _, err = run(PAY, "--pairs", "2")
    assert (status, contents()) == (2, before)
    assert "No space left" in err


def test_nothing_to_generate(run, tmp_path):
    status, out, _ = run("tool t() allow t")
    assert (status, out) == (1, "Nothing was written: no scene or rule gave a cell.\n")
    assert not (tmp_path / "out").exists()
    status, _, err = run(PAY, "--scene", "invoce")
    assert (status, err) == (2, "no scene `invoce`; did you mean `invoice`?\n")
