import pytest
from tests.engine.agents import says, scripted

from rulewright import trace_tool, verify
from rulewright.checks import json_schema, sql_read_only


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def test_a_retry_of_prose_has_the_latest_feedback_and_no_draft():
    agent = scripted("tulip", "oak", "oak and elm")
    prompt = [{"role": "system", "content": "Be brief."}, user("Name trees.")]
    assert verify(agent, prompt, [says("oak"), says("elm")]).passed
    for request in agent.requests[1:]:
        assert request.messages == [prompt[0], user(f"Name trees.\n\n{request.feedback}")]
    assert '"oak" is missing' not in agent.requests[2].feedback


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        ({"type": "image_url", "image_url": {"url": "tree.png"}}, {"type": "text"}),
        ({"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}, {"type": "text"}),
        ({"type": "input_text", "text": "Name a tree."}, {"type": "input_text"}),
        ({"text": "Name a tree."}, {}),
    ],
)
def test_feedback_joins_a_turn_of_parts_in_its_own_spelling(part, kind):
    agent = scripted("tulip", "oak")
    assert verify(agent, [user([part])], says("oak")).passed
    retry = agent.requests[1]
    assert retry.messages == [user([part, kind | {"text": retry.feedback}])]


def test_feedback_follows_a_turn_that_is_not_the_users():
    agent = scripted("tulip", "oak")
    prompt = [user("Name a tree."), {"role": "tool", "tool_call_id": "1", "content": "oak"}]
    assert verify(agent, prompt, says("oak")).passed
    assert agent.requests[1].messages == [*prompt, user(agent.requests[1].feedback)]


@pytest.mark.parametrize(
    ("rules", "drafts", "options"),
    [
        (says("oak"), ["tulip", "fern", "oak"], {"resend_draft": True}),
        (json_schema("list", {"type": "array"}), ["{}", "1", "[]"], {}),
        (sql_read_only(), ["DELETE FROM trees", "DROP TABLE trees", "SELECT 1"], {}),
    ],
)
def test_drafts_go_back_when_asked_for_and_for_json_and_sql(rules, drafts, options):
    agent = scripted(*drafts)
    assert verify(agent, "Go.", rules, **options).passed
    _, second, third = agent.requests
    assert third.messages == [
        user("Go."),
        assistant(drafts[0]),
        user(second.feedback),
        assistant(drafts[1]),
        user(third.feedback),
    ]


def test_once_a_tool_has_run_the_model_sees_what_it_said():
    @trace_tool
    def plant():
        return "I planted it."

    agent = scripted(plant, "It is in the ground.", "I planted the oak.")
    assert verify(agent, "Plant a tree.", says("oak")).passed
    said = [each["content"] for each in agent.requests[2].messages if each["role"] == "assistant"]
    assert said == ["I planted it.", "It is in the ground."]
