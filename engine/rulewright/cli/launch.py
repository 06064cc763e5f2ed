"""The program's entry point. It imports nothing until a failure to do so can be given the right status."""

import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        _run_hook()
    else:
        _run_command()


def _run_command() -> None:
    from rulewright.cli.main import main as run

    run(prog_name="rulewright")


def _run_hook() -> None:
    """A coding agent runs the call after any status but 0 and 2, and after a hook that takes too long."""
    try:
        import gc
        import signal

        gc.disable()  # The process is short, and nearly all that it allocates is modules.
        signal.signal(signal.SIGTERM, lambda *_: _block("Rulewright was stopped before it had checked this call."))

        from rulewright._core.limits import limit, over_limit

        if hasattr(signal, "alarm"):
            slow = over_limit("The time in seconds to check this call", "hook_seconds")
            signal.signal(signal.SIGALRM, lambda *_: _block(slow))
            signal.alarm(limit("hook_seconds"))

        status = _status_of_hook()
        sys.stdout.flush()
        gc.freeze()  # Or Python's last collection walks every module.
    except BaseException as error:
        _block(f"Rulewright could not check this call: {_described(error)}")
    sys.exit(status)


def _status_of_hook() -> int:
    from rulewright._core.errors import RulewrightError
    from rulewright.cli.hook_call import answer_standard_input, read_usual_arguments

    try:
        if given := read_usual_arguments(sys.argv[2:]):
            answer_standard_input(given, is_usual=True)
        else:
            _run_command()
    except RulewrightError as error:
        from rulewright.cli.output import show_error

        show_error(error)
        return 2
    except SystemExit as stop:
        if stop.code not in (0, 2):
            raise
        return 2 if stop.code else 0
    return 0


def _described(error: BaseException) -> str:
    try:
        from rulewright._core.masking import masked_text

        return masked_text(f"{type(error).__name__}: {error}")
    except BaseException:
        # It cannot be masked, and only an import's message is sure to hold nothing of the call.
        return f"{type(error).__name__}: {error}" if isinstance(error, ImportError) else type(error).__name__


def _block(reason: str) -> None:
    try:
        os.write(2, f"{reason}\n".encode(errors="replace"))
    finally:
        os._exit(2)
