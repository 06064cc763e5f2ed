from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest
from tests.conformance.script import REPLY, REQUEST, TURNS, Conformance, Stage, assistant_message, build_signed_pack
from tests.serve.servers import BOTH_TOKENS, serving
from tests.sessions.conftest import location  # noqa: F401


class TestTwoReplicas(Conformance):
    """Each request goes to the other replica, so all that they know comes through the store."""

    @pytest.fixture(autouse=True)
    def _store(self, location):  # noqa: F811
        self.store = location

    def drive(self, stage):
        arguments = [stage.pack, "--store", self.store, *["--shadow"] * stage.shadow]
        with serving(*arguments, **BOTH_TOKENS) as one, serving(*arguments, **BOTH_TOKENS) as other:
            replicas = cycle([one, other])

            def ask(route, **body):
                return next(replicas).ask(route, session="ticket-7", **body)

            def make(call):
                answer = ask("calls", name=call.name, arguments=call.arguments, id=call.id)
                if answer["approval"]:
                    stage.approve(self.store, settle=next(replicas).settle)
                    answer = ask("calls", name=call.name, arguments=call.arguments, id=call.id)
                if not answer["allowed"]:
                    return call.id, answer["feedback"]
                result = stage.run(call)
                assert ask("results", id=call.id, value=result)["allowed"]
                return call.id, result

            told = {}
            ask("messages", messages=[{"role": "user", "content": REQUEST}])
            with ThreadPoolExecutor() as threads:
                for turn in TURNS:
                    ask("messages", messages=[assistant_message(turn)])
                    told.update(threads.map(make, turn))
            assert ask("check", output=REPLY)["passed"]
            return told


def test_a_server_that_is_given_the_history_decides_the_same(cli, tmp_path):
    stage = Stage(tmp_path, build_signed_pack(cli, tmp_path), shadow=False)
    history = [{"role": "user", "content": REQUEST}]
    with serving(stage.pack) as server:
        for turn in TURNS:
            history.append(assistant_message(turn))
            asked = [{"name": call.name, "arguments": call.arguments, "id": call.id} for call in turn]
            for call, answer in zip(turn, [server.ask("calls", history=history, **one) for one in asked], strict=True):
                unmet = tuple(each["rule_id"] for each in answer["results"] if each["status"] not in ("pass", "skip"))
                assert (call.id, answer["decision"], unmet) == (call.id, call.decision, call.rules)
                content = stage.run(call) if call.runs else answer["feedback"]
                history.append({"role": "tool", "tool_call_id": call.id, "content": content})
