"""What is public in Python. The reference lists it, and tests/compatibility holds every release to it."""

import dis
import functools
import importlib
import inspect
import pkgutil
import typing

MODULES = ("", ".checks", ".packs", ".registry", ".security", ".sandboxes", ".llm", ".media", ".feeds", ".traces")
MODULES += (".evals", ".receipts", ".testing", ".dialogue", ".integrations")

# Objects that programs are handed but never import, by the way to get one.
RESULTS = {
    "Run.iterations[]": "_core.run:Iteration",
    "Run.references[]": "_core.references:Reference",
    "Run.extractions[]": "_core.artifacts:Extraction",
    "Run.judge": "llm._judge_session:JudgeRecord",
    "Run.judge.calls[]": "llm._judge_session:JudgeCall",
    "guard_stream(chunks)": "_runtime.stream_guard:GuardedStream",
    "guard_stream(async chunks)": "_runtime.stream_guard:AsyncGuardedStream",
    "new_key()": "security._keys:SigningKey",
    "push()": "registry._publication:Pushed",
    "pull()": "registry._pull:Installed",
    "pull().packs[]": "packs._lockfile:Locked",
    "search()[]": "registry._listing:Listed",
    "vet_pack()": "packs._vet:Vetting",
}

# Only Rulewright builds these, so their constructors are not public.
NOT_CONSTRUCTED = """
    AgentError AgentResult Approval Artifact Chat Comparison Content Decision Evaluation Event Extractor GateError
    HaltError HeldCall ModelError Outcome PassRate PolicySession Receipt RegressionError Replay ReplyError Result
    Rubric Rule Run Sandbox Session Skill StressResult Tool ToolArgumentError TraceResult Turn UndecidedError
    Verdict Verification
"""

# Members that serve other parts of Rulewright.
INTERNAL = {
    "Artifact": "matches",
    "Check": "about_calls decides_at_end evidence_read example judged lasting named_tools positional python_name "
    "reads_arguments watched_tools",
    "Checker": "pinned references review",
    "Comparison": "by_position having pairs sides",
    "Content": "absorb finish outer spend",
    "Evaluation": "examples",
    "DuckDBSandbox": "trial",
    "Extraction": "body_length place regions unread",
    "Feed": "location",
    "Listed": "format_version",
    "PolicySession": "context_with decide size",
    "SessionStore": "exists transaction",
    "Decision": "started",
    "Reach": "scan tail",
    "Reference": "content",
    "Result": "asks_approval",
    "Rubric": "at_end expects extract host needs on_calls order settings",
    "Rule": "about_calls decides_at_end is_plain options reads_every_turn reads_reply watched_tools",
    "SQLiteSandbox": "trial",
    "SigningKey": "from_pem sign to_pem",
    "Skill": "runs_in",
    "State": "rubrics",
    "States": "require",
    "StressResult": "examples",
    "Subject": "call drop_views judge settings shared_view stand_alone with_json",
    "TraceResult": "details label tested total",
    "Vetting": "mutants",
    "Verdict": "evidence",
}


def exports():
    """Each public module's name, with its names and their values."""
    modules = (importlib.import_module(f"rulewright{name}") for name in MODULES)
    return {module.__name__: {name: getattr(module, name) for name in sorted(module.__all__)} for module in modules}


def results():
    return {way: pkgutil.resolve_name(f"rulewright.{place}") for way, place in RESULTS.items()}


def members(cls):
    """The public attributes of a class, each with its function if it is a method."""
    found = {}
    for base in reversed([base for base in cls.__mro__ if base.__module__.startswith("rulewright")]):
        found |= dict.fromkeys([*inspect.get_annotations(base), *_assigned(base)])
        found |= {name: _method(getattr(cls, name)) for name in vars(base)}
    hidden = INTERNAL.get(cls.__name__, "").split()
    return {name: method for name, method in found.items() if not name.startswith("_") and name not in hidden}


def _method(member):
    return member if inspect.isroutine(member) and not isinstance(member, functools.cached_property) else None


def signature(value):
    """A function's or a public constructor's parameters, with `**options: Unpack[...]` spelt out. Otherwise None."""
    if inspect.isclass(value):
        plain_exception = issubclass(value, BaseException) and not inspect.isfunction(value.__init__)
        if plain_exception or value.__name__ in NOT_CONSTRUCTED.split():
            return None
    elif not inspect.isroutine(value):
        return None
    parameters = []
    for each in inspect.signature(value).parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack and not value.__module__.startswith("rulewright.checks"):
            (options,) = typing.get_args(each.annotation)
            parameters += [
                inspect.Parameter(name, each.KEYWORD_ONLY, default=_Shown("...")) for name in options.__annotations__
            ]
        elif each.name != "self":
            parameters.append(each.replace(annotation=each.empty, default=_default(each.default)))
    return inspect.Signature(parameters)


class _Shown(str):
    __repr__ = str.__str__


def _default(value):
    """A default as it is written, or `...` where its repr would differ between runs or versions of Python."""
    if value is inspect.Parameter.empty or value is None or type(value) in (bool, int, float, str, tuple):
        return value
    return _Shown(value.__name__ if inspect.isclass(value) else "...")


def _assigned(cls):
    """The attributes that the class's own `__init__` sets."""
    steps = dis.get_instructions(cls.__init__) if inspect.isfunction(vars(cls).get("__init__")) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]
