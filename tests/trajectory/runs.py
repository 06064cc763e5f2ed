from rulewright import Step, Trace, check, rubric


def call(name, result="ok", **arguments):
    return Step(kind="tool", name=name, arguments=arguments, result=result)


def user(text):
    return Step(kind="user", text=text)


def says(text, **fields):
    return Step(kind="model", text=text, **fields)


def decide(rule, *steps, **options):
    """The rule's result on these steps. A name stands for a call with no arguments."""
    trace = Trace(steps=tuple(call(step) if isinstance(step, str) else step for step in steps))
    return check("Done.", rubric("r", rule), trace=trace, **options).results[0]


def status(rule, *steps, **options):
    return decide(rule, *steps, **options).status
