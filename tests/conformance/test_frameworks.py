import pytest
from tests.conformance.script import REPLY, REQUEST, TURNS, Conformance
from tests.frameworks.guarded_agents import PAUSED, STREAMED, WHOLE, Turn, told
from tests.llm.mock_server import MockServer

from rulewright import load_pack


class TestFrameworks(Conformance):
    @pytest.fixture(autouse=True, params=WHOLE + STREAMED, ids=lambda kind: kind.__name__)
    def each_framework(self, request):
        self.kind = request.param

    def drive(self, stage):
        turns = [
            Turn(tool_calls=[(call.name, call.arguments) for call in turn], ids=[call.id for call in turn])
            for turn in TURNS
        ]
        with MockServer(*turns, REPLY) as server:
            mode = "shadow" if stage.shadow else "enforce"
            agent = self.kind(server, stage.folder, stage.tools.values(), load_pack(stage.pack), mode=mode)
            answer = agent.say(REQUEST)
            if answer is PAUSED:
                stage.approve()
                answer = agent.restarted().resume()
            assert answer == REPLY
            return told(server)
