"""Scripted agents and small rules for the engine's tests."""

from rulewright import Finding, rule


def scripted(*replies):
    """An agent that gives these replies in turn, and keeps its requests in `.requests`."""

    def agent(request):
        agent.requests.append(request)
        reply = replies[request.iteration - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply() if callable(reply) else reply

    agent.requests = []
    return agent


def says(word, **options):
    def finds_word(subject):
        if word not in subject.text:
            yield Finding(f'"{word}" is missing.', f'Say "{word}".')

    return rule(word, finds_word, **options)


def statuses(verdict):
    return [result.status for result in verdict.results]
