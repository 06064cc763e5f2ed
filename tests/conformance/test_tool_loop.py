from tests.conformance.script import REPLY, REQUEST, TURNS, Conformance, assistant_message

from rulewright import load_pack
from rulewright.integrations import ToolLoop


class TestToolLoop(Conformance):
    def drive(self, stage):
        loop = ToolLoop(stage.tools, load_pack(stage.pack), mode="shadow" if stage.shadow else "enforce")
        messages = [{"role": "user", "content": REQUEST}]
        for turn in TURNS:
            messages.append(assistant_message(turn))
            messages += loop.run(messages)
            if "The approval's id is" in messages[-1]["content"]:
                stage.approve()
                messages.append(assistant_message(turn))
                messages += loop.run(messages)
        assert loop.reply([*messages, {"role": "assistant", "content": REPLY}]) == REPLY
        return {message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"}
