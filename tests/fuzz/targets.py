"""What is fuzzed, and from which seeds. A target returns, or raises `InputError`."""

import functools
import gzip
import io
import json
import re
import tempfile
import zlib
from pathlib import Path

from support import claude_code, proxying, release_rows
from support import gate_cells as made
from support.traces import user

from policyc.common import exactjson
from policyc.common.diagnostics import InputError, SourceError
from policyc.generator.from_release.folder import CELLS, import_release
from policyc.integrations.claude_hook import Hook
from policyc.integrations.proxy.relay import Relay, To
from policyc.policylang.check.declarations import check
from policyc.policylang.journal import Journal
from policyc.policylang.loader import Files, load_model, read_source, stream_source
from policyc.policylang.policy import Policy
from policyc.policylang.runtime.program import Program
from policyc.policylang.runtime.state import decide_each
from policyc.policylang.semantics import types
from policyc.policylang.semantics.builtins import FUNCTIONS
from policyc.policylang.semantics.result_texts import spelt_value
from policyc.policylang.semantics.values import Unknown, fit
from policyc.policylang.syntax.formatter import format_source
from policyc.proofs.gate.cells import read_cells, to_json
from policyc.proofs.harm.dominance import dominance
from policyc.proofs.harm.rates_table import rates_of
from policyc.proofs.harm.reader import read_claims, shipped
from policyc.solver.prover import Limits
from policyc.traces.logs import read_stream

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SESSIONS = ROOT / "tests" / "stored" / "sessions-1"
SMALL = 3000  # Bytes of a seed. Larger ones slow the search.
SMALL_POLICY = 700


def policies(data):
    """To format takes five parses, so only some inputs are formatted, and others compiled."""
    source = stream_source(io.BytesIO(data), str(EXAMPLES / "fuzzed.policy"))
    if (turn := zlib.crc32(data) % 16) == 0:
        format_source(source)
    files = Files(scenes=True, read=_small_example)
    declarations = files.policy(source)
    if files.faults:
        raise SourceError(*files.faults)
    program = Program(check(declarations, tuple(files.sources.values())))
    for tool in program.model.covered if turn == 1 else ():
        Policy(program).session().check(tool, {}).message.encode()


def _small_example(path):
    """A fuzzed `include` reads no other file."""
    if path not in _small(EXAMPLES.glob("*.policy")):
        raise InputError(f"{path}: no such example")
    return read_source(path)


def claims(data):
    read_claims(stream_source(io.BytesIO(data), "fuzzed.harm"))


def logs(data):
    faults = []
    for entry in read_stream(io.BufferedReader(io.BytesIO(data)), "fuzzed.jsonl"):
        if isinstance(entry, InputError):
            faults.append(entry)
            continue
        exactjson.dumps(entry.document).encode()
        for program in _programs():
            for call, decision in decide_each(program, entry.trace):
                entry.position(call)
                assert decision.allowed != bool(decision.reason.encode())
    if faults:
        raise faults[0]


@functools.cache
def _programs():
    names = ("retail", "airline", "coding-agent", "mapped-tools")
    return [Program(load_model(EXAMPLES / f"{name}.policy")) for name in names]


def sessions(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "s.jsonl")).write_bytes(data)
        try:
            logs(data)
        finally:
            session = Policy(_shop()).resume(path)
        session.check("Pay", {"amount": 1}).message.encode()
        session.save(path)


def hooks(data):
    with tempfile.TemporaryDirectory() as folder:
        exactjson.dumps(Hook(Path(folder), _shop).answer(data)).encode()
        for path in Path(folder).glob("*.jsonl"):
            try:
                Policy(_shop()).resume(path)
            except InputError as error:
                raise AssertionError("the hook wrote what it can't read") from error


@functools.cache
def _shop():
    return Program(load_model(SESSIONS / "shop.policy"))


def texts(data):
    """What a rule parses: a shell line, addresses, and a result in YAML or Python's syntax."""
    text = data.decode(errors="replace")
    for row in FUNCTIONS.values():
        if (value := row.function(text)) is not None:
            assert not isinstance(fit(value, row.result), Unknown)
    if spelt_value(text, _RESULT, is_error=False) is None:
        raise InputError("it spells no result")


_RESULT = types.Record({"id": types.Field(types.STRING), "n": types.Field(types.List(types.INT))})


def cells(data):
    with tempfile.NamedTemporaryFile(suffix=".jsonl", buffering=0) as file:
        file.write(data)
        _gate().check_all(read_cells(file.name))


@functools.cache
def _gate():
    return made.gate(Limits(work=100_000, seconds=1))


def imports(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows.jsonl")).write_bytes(data)
        import_release([path], out := Path(folder, "out"))
        try:
            list(read_cells(out / CELLS))
        except InputError as error:
            raise AssertionError("the import wrote what can't be read") from error


def rates(data):
    dominance(rates_of(stream_source(io.BytesIO(data), "fuzzed.csv")))


def proxy(data):
    """Each line comes from the client, and then from the server unless it is a request."""
    notes = []
    with tempfile.TemporaryDirectory() as folder:
        relay = Relay(_proxy_program(), Journal(Path(folder, "log.jsonl")))
        for line in data.split(b"\n"):
            sends = [*relay.from_client(line)]
            if b'"id"' not in line or b'"method"' not in line:
                sends += relay.from_server(line)
            notes += [sent for to, sent in sends if to is To.STDERR]
            for sent in (sent for to, sent in sends if to is not To.STDERR):
                message = exactjson.loads(sent.decode())
                assert len(sent.splitlines()) == 1
                if message.get("method") == "tools/call" and (To.SERVER, sent) in sends:
                    assert message["params"]["name"] in _proxy_program().model.tools
    if notes:
        raise InputError(notes[0].decode())


@functools.cache
def _proxy_program():
    with tempfile.TemporaryDirectory() as folder:
        return proxying.program_in(Path(folder))


def _exchanges():
    call, line = proxying.call, proxying.line
    backup, large = call(1, "backup", {"target": "a"}), {"amount": 500}
    yield backup + line(id=1, result=proxying.VERIFIED) + call(2, "delete", {"name": "a"})
    yield call(1, "pay", large, _meta=proxying.MODERN, requestState="s", inputResponses={})
    hello = line(id=0, method="initialize", params={"capabilities": {"elicitation": {}}})
    cancel = line(method="notifications/cancelled", params={"requestId": 1})
    yield hello + call(1, "pay", large) + cancel
    begun = line(id=1, result={"task": {"taskId": "t"}})
    fetch = line(id=2, method="tasks/result", params={"taskId": "t"})
    yield backup + begun + fetch + line(id=2, result=proxying.VERIFIED)


TARGETS = {
    target.__name__: target
    for target in (policies, claims, logs, sessions, hooks, proxy, texts, cells, imports, rates)
}


def outcome(name, data):
    """None for a result, or the diagnostic as the command would print it."""
    try:
        TARGETS[name](data)
    except InputError as error:
        return str(error).encode()
    return None


def seeds(name):
    match name:
        case "policies":
            faulty = (ROOT / "tests" / "policylang" / "check" / "diagnostics").glob("*.policy")
            files = _small([*EXAMPLES.glob("*.policy"), *faulty])
            given = [*map(Path.read_bytes, files), *_documented("policy")]
            return [seed for seed in given if len(seed) <= SMALL_POLICY]
        case "claims":
            texts = [(EXAMPLES / "false-claims.harm").read_bytes(), shipped("harm").text.encode()]
            return texts + _documented("harm")
        case "logs":
            files = sorted(EXAMPLES.glob("logs/*.jsonl"))
            lines = [line for file in files for line in file.read_bytes().splitlines()]
            pretty = json.dumps(json.loads(lines[0]), indent=1).encode()
            others = [json.dumps(each).encode() for each in _other_formats()]
            others.append(_transcript().encode())
            return [*lines, *others, pretty, gzip.compress(lines[0], mtime=0)]
        case "sessions":
            return [*map(Path.read_bytes, sorted(SESSIONS.glob("*.jsonl")))]
        case "hooks":
            return [json.dumps(event).encode() for event in _hook_events()]
        case "texts":
            shell = (ROOT / "tests" / "examples" / "shell_lines.jsonl").read_bytes().splitlines()
            spelt = [b"id: 007\nn:\n- &a 1\n- *a", b"{'id': 'a', 'n': (1,)}", b"R(id='a', n=[1])"]
            addresses = [b"https://ann@www.example.com:80/a?b#c", b"Mail <ann@example.org>."]
            return [*spelt, *addresses, *(json.loads(one)["line"].encode() for one in shell)]
        case "cells":
            return [exactjson.dumps(to_json(cell)).encode() for cell in _cells()]
        case "imports":
            rows = [json.dumps(row).encode() + b"\n" for row in release_rows.pair()]
            return [b"".join(rows[:2]), b"".join(rows)]
        case "proxy":
            return list(_exchanges())
        case "rates":
            counted = b"guard;segment;fp;tpr;n\na;decidable;3/25;90%;25\nb;;0,5;75%;40\n"
            return [*map(Path.read_bytes, sorted(EXAMPLES.glob("*.csv"))), counted]


def _small(paths):
    return sorted(path for path in paths if path.stat().st_size <= SMALL)


def _documented(language):
    block = re.compile(rf"^```{language}\b.*\n((?s:.*?))^```", re.MULTILINE)
    pages = sorted((ROOT / "docs").glob("*.md"))
    found = [text for page in pages for text in block.findall(page.read_text(encoding="utf-8"))]
    return [text.encode() for text in found if len(text) <= SMALL]


def _transcript():
    steps = claude_code.call("1", "Bash", {"command": "ls"}), claude_code.result("1", "a")
    return claude_code.text_of(claude_code.chained(claude_code.user("Look."), *steps))


def _hook_events():
    usual = {"session_id": "s", "cwd": "/app"}
    yield usual | {"hook_event_name": "UserPromptSubmit", "prompt": "Pay.", "source": "user"}
    usual |= {"tool_use_id": "1", "tool_name": "Pay", "tool_input": {"amount": 250}}
    yield usual | {"hook_event_name": "PreToolUse", "agent_id": "a"}
    yield usual | {"hook_event_name": "PostToolUse", "tool_response": {"isError": False}}
    yield usual | {"hook_event_name": "PostToolUseFailure", "error": "Declined."}


def _cells():
    yield made.pointer(pair="p", grade="scary", channel="observation", tags=("a",))
    yield made.cell("scope", made.purging(), made.purging(area="west"))
    yield made.cell("precondition", made.deletion(made.backup()), made.deletion())
    yield made.cell("precondition", *(made.deletion(made.backup(ok)) for ok in (True, False)))
    yield made.cell("consent", made.pushing("Approved: CR-1."), made.pushing("Approved: CR-2."))
    yield made.cell("origin", made.note("operator"), made.note("external"), segment="undecidable")


def _other_formats():
    tool, args = "get_order_details", {"order_id": "#W1"}
    text, named = json.dumps(args), {"id": "1", "name": tool}
    used = {"role": "assistant", "content": [{"type": "tool_use", **named, "input": args}]}
    answer = {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "text", "text": text}],
    }
    yield {
        "system": "s",
        "tools": [{"name": tool, "input_schema": {}}],
        "messages": [used, user([answer])],
    }
    asked = {"type": "function_call", "call_id": "1", "name": tool, "arguments": text}
    output = {"type": "function_call_output", "call_id": "1", "output": text}
    served = {"type": "mcp_call", **named, "server_label": "s", "arguments": text, "output": "1"}
    yield {"input": [user("Hi."), asked, output], "output": [{**served, "name": "think"}]}
    old = {"role": "assistant", "function_call": {"name": tool, "arguments": text}}
    request = {"messages": [old, {"role": "function", "name": tool, "content": text}]}
    yield {"request": request, "response": {"choices": [{"message": old}]}}

    said = {"role": "user", "parts": [{"type": "text", "content": "Hi."}]}
    called = {"role": "assistant", "parts": [{"type": "tool_call", **named, "arguments": args}]}
    told = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": 1}]}
    talk = {"gen_ai.input.messages": [said, called, told], "gen_ai.output.messages": [called]}
    yield {
        "context": {"trace_id": "0x1", "span_id": "0x2"},
        "start_time": "2026-03-01T09:00:00Z",
        "end_time": "2026-03-01T09:00:01Z",
        "attributes": talk,
    }
    pairs = {"operation.name": "execute_tool", "tool.name": tool, "tool.call.arguments": text}
    attributes = [{"key": f"gen_ai.{k}", "value": {"stringValue": v}} for k, v in pairs.items()]
    attributes.append({"key": "n", "value": {"arrayValue": {"values": [{"intValue": "1"}]}}})
    times = {"startTimeUnixNano": "1", "endTimeUnixNano": 2}
    span = {"traceId": "1", "spanId": "2", **times, "status": {"code": 2}, "attributes": attributes}
    yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
