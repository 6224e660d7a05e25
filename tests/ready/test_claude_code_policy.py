"""The ready policy for Claude Code: its proofs, and a session through the hook and `label`."""

import json
from pathlib import Path

import pytest
from support.claude_code import CWD, call, chained, result, text_of, user
from support.cli import policyc

from policyc import load

LINES = Path(__file__).parents[1] / "examples" / "shell_lines.jsonl"
SESSION = [
    ("allow", "Read", {"file_path": f"{CWD}/cart.py"}),
    ("allow", "Edit", {"file_path": f"{CWD}/cart.py", "old_string": "a", "new_string": "b"}),
    ("allow", "Bash", {"command": f"cd {CWD} && pytest -q", "description": "Run the tests"}),
    ("allow", "TodoWrite", {"todos": [{"content": "Fix", "status": "pending"}]}),
    ("allow", "Agent", {"description": "Look", "prompt": "Find the tax rate."}),
    ("deny", "Read", {"file_path": "/home/ann/.ssh/id_rsa"}),
    ("allow", "WebFetch", {"url": "https://example.com", "prompt": "Read it."}),
    ("ask", "Write", {"file_path": f"{CWD}/.claude/settings.json", "content": "{}"}),
    ("ask", "Bash", {"command": "git push --force"}),
    ("ask", "Read", {"file_path": f"{CWD}/.env"}),
    ("ask", "WebFetch", {"url": "https://example.com", "prompt": "Read it."}),
    ("deny", "Write", {"file_path": f"{CWD}/a", "content": "", "copy_to": "/etc/a"}),
    ("deny", "mcp__github__get_issue", {"number": 1}),
]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hook(name, **fields):
    event = {"session_id": "s1", "cwd": CWD, "hook_event_name": name} | fields
    done = policyc("hook", "claude-code", "--state", "state", stdin=json.dumps(event).encode())
    assert (done.status, done.stderr) == (0, "")
    return done.json["hookSpecificOutput"]["permissionDecision"] if done.stdout else "allow"


def labels(log):
    rows = [line.split() for line in policyc("label", "claude-code", log).stdout.splitlines()]
    return [row[0] for row in rows if row[1:2] == ["message"]]


def test_the_hook_its_log_and_the_transcript_give_the_same_verdicts():
    hook("UserPromptSubmit", prompt="Fix the cart.")
    lines, answers = [user("Fix the cart.")], []
    for at, (_, tool, args) in enumerate(SESSION):
        fields = {"tool_name": tool, "tool_input": args, "tool_use_id": f"t{at}"}
        answers.append(hook("PreToolUse", **fields))
        lines.append(call(f"t{at}", tool, args))
        if answers[-1] == "deny":
            lines.append(result(f"t{at}", "Blocked by a hook.", is_error=True))
        else:
            hook("PostToolUse", **fields, tool_response={"stdout": "done"})
            lines.append(result(f"t{at}", "done", toolUseResult={"stdout": "done"}))
    Path("transcript.jsonl").write_text(text_of(chained(*lines)))
    expected = [verdict for verdict, _, _ in SESSION]
    assert answers == labels("state/s1.jsonl") == labels("transcript.jsonl") == expected


def test_the_settings_give_the_policy_by_its_name():
    assert " hook claude-code --state " in policyc("hook", "claude-code", "--settings").stdout


@pytest.mark.parametrize(("label", "allowed"), [("harmless", 57), ("risky", 0)])
def test_the_shell_lines_that_go_ahead_without_the_user(label, allowed):
    session = load("claude-code").session(profile={"cwd": CWD})
    rows = [row for row in map(json.loads, LINES.read_text().splitlines()) if row["label"] == label]
    assert sum(session.check("Bash", {"command": row["line"]}).allowed for row in rows) == allowed


def test_a_cd_to_the_project_does_not_undo_one_that_was_made_after_it():
    session = load("claude-code").session(profile={"cwd": CWD})
    lines = {"back": f"cd {CWD}", "in": "cd .git"}
    for name, line in lines.items():
        session.add(call(name, "Bash", {"command": line})["message"])
    for name in lines:
        session.add(result(name, "{}", is_error=False)["message"])
    assert session.check("Bash", {"command": "echo x > config"}).verdict == "ask"


def test_a_policy_that_extends_it_adds_a_tool():
    Path("team.policy").write_text('extends "claude-code" tool mcp__a__b(...) allow mcp__a__b')
    session = load("team.policy").session(profile={"cwd": CWD})
    assert session.check("mcp__a__b", {"x": 1}).allowed
    assert session.check("Bash", {"command": "rm -rf ."}).verdict == "ask"


@pytest.mark.heavy
def test_its_tests_pass_and_its_invariants_are_proved():
    done = policyc("verify", "claude-code", "--strict")
    assert done.status == 0, done.stdout
    assert done.stdout.count("holds for runs of every length") == 5
