"""Semantic Kernel: a copy of the kernel runs with a filter that answers every function from the mocks."""

import copy
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import FunctionCallContent, FunctionResultContent
from semantic_kernel.functions import FunctionResult

from rulewright.integrations._provider_tools import provider_tool
from rulewright.testing._adapters.dispatch import not_an_agent
from rulewright.testing._mock_run import MockRun


async def arun(session: MockRun, agent: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    if isinstance(agent, Kernel):
        # Not invoke_prompt, which would read the user's text as a template.
        agent = ChatCompletionAgent(kernel=agent.model_copy(), name="kernel")
    if not isinstance(agent, ChatCompletionAgent):
        raise not_an_agent(agent)
    kernel = _swapped(session, options.get("kernel") or agent.kernel)
    arguments = copy.copy(agent.arguments)
    if arguments is not None:
        arguments.execution_settings = copy.deepcopy(arguments.execution_settings)
    swapped = agent.model_copy(update={"kernel": kernel, "arguments": arguments})
    response = await swapped.get_response(messages=session.input, **{**options, "kernel": kernel})
    return response.message.content, response


def _swapped(session: MockRun, original: Any) -> Any:
    async def answer(context: Any, next: Any) -> None:
        function = context.function
        known = {parameter.name for parameter in function.parameters}
        arguments = {name: value for name, value in context.arguments.items() if name in known}
        value = await session.acall(session.name_of(function.fully_qualified_name, function.name), arguments)
        context.result = FunctionResult(function=function.metadata, value=value)

    services = {id: _recording(session, service) for id, service in original.services.items()}
    filters = list(original.function_invocation_filters)
    kernel = original.model_copy(update={"services": services, "function_invocation_filters": filters})
    kernel.add_filter("function_invocation", answer)  # The last one added is the innermost, so the user's still run.
    return kernel


def _recording(session: MockRun, original: Any) -> Any:
    if not isinstance(original, ChatCompletionClientBase):
        return original
    service = original.model_copy()
    complete = service._inner_get_chat_message_contents

    async def recorded(chat_history: Any, settings: Any) -> Any:
        if tool := provider_tool(settings) or provider_tool({"model": service.ai_model_id}):
            raise session.fail(f"{tool} cannot be swapped for a mock.")
        for item in (item for message in reversed(chat_history.messages) for item in message.items):
            if isinstance(item, FunctionResultContent) and (call := session.unanswered(item.id)):
                session.refused(*call, str(item.result))
        with session.model_step(service.ai_model_id) as step:
            messages = await complete(chat_history, settings)
            step.text = messages[0].content or None
            if usage := messages[0].metadata.get("usage"):
                step.prompt_tokens = usage.prompt_tokens
                step.completion_tokens = usage.completion_tokens
        for item in messages[0].items:
            if isinstance(item, FunctionCallContent):
                session.asked(item.id, session.name_of(item.name, item.function_name), item.arguments)
        return messages

    vars(service)["_inner_get_chat_message_contents"] = recorded
    return service
