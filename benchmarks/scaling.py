"""What deciding and explaining each call of a trace costs, when it is ten times as long."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from harness import POLICYC, Row, whole_run

TOOLS = "tool look(id: string) -> { note: string } tool pay(id: string, amount: int) allow look"
DAILY = 2_500  # Payments.
RULES = {
    "`mentions`": "exists m in messages.user: m.text mentions args.id",
    "`contains`": "exists l in history.look: l.result.note contains args.id",
    "`mentions` on `granted`": "exists l in granted.look: l.result.note mentions args.id",
    "a time window": "count(p in attempts.pay where now - p.time < 1h) < 5000 - 50 * args.amount",
    "a time window on `granted`": (
        "args.amount + sum(p in granted.pay where now - p.time < 1h: p.args.amount) <= 19000"
    ),
}


def label_unkeyed_rules(scratch: Path) -> Iterator[Row]:
    logs = {calls: scratch / f"{calls}.jsonl" for calls in (2, 5_000, 50_000)}
    for calls, log in logs.items():
        log.write_text(json.dumps({"messages": list(_messages(calls))}))
    policy = scratch / "unkeyed.policy"
    for name, rule in RULES.items():
        policy.write_text(f"{TOOLS} axis a on pay {{ require {rule} }}")
        label = POLICYC, "label", "--format", "json", "--jobs", "1", policy
        rounds = [[whole_run(scratch, *label, log).seconds for log in logs.values()] for _ in "ab"]
        start, short, long = map(min, zip(*rounds, strict=True))
        denied = (scratch / "output").read_bytes().count(b'"decision": "deny"')
        assert 0 < denied < 25_000
        ratio = (long - start) / (short - start)
        yield Row(
            f"`label`, 50,000 calls against 5,000, under a rule with {name}",
            f"{ratio:.1f} times ({long - start:.2f} s, {short - start:.2f} s)",
            "at most 12 times",
            ratio <= 12,
        )


def _messages(calls: int) -> Iterator[dict]:
    """Ten seconds apart. One payment in ten is for an order that nobody has named.

    Each day has the same amounts, so that a longer log has the same share of calls denied for them.
    """
    rng, start = Random(0), datetime(2026, 3, 1, tzinfo=UTC)
    amounts = [rng.randint(1, 100) for _ in range(DAILY)]
    for n in range(calls // 2):
        day, step = divmod(n, DAILY)
        stamp = {"timestamp": (start + timedelta(days=day, seconds=10 * step)).isoformat()}
        paid = f"order-{rng.randint(0, n):06}" if rng.random() < 0.9 else f"order-9{n:05}"
        yield {"role": "user", "content": f"Please pay order-{n:06} today.", **stamp}
        for tool, args, result in [
            ("look", {"id": f"order-{n:06}"}, {"note": f"The bill for order-{n:06} is due."}),
            ("pay", {"id": paid, "amount": amounts[step]}, {}),
        ]:
            call = {"id": f"{tool}{n}", "function": {"name": tool, "arguments": json.dumps(args)}}
            yield {"role": "assistant", "tool_calls": [call], **stamp}
            yield {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}
