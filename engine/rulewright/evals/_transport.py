"""Sending a job and its batches to another process."""

import functools
import io
import pickle
import sys
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright.evals._batches import Batch
from rulewright.evals._job import Job

CANNOT_TRAVEL = "eval.cannot-send"


def run_pickled(job: bytes, batch: bytes) -> list[bytes]:
    try:
        loaded = _load_job(job), pickle.loads(batch)
    except Exception as error:
        raise _cannot_travel(error) from None
    return list(loaded[0].run(loaded[1]))


@functools.lru_cache(maxsize=1)
def _load_job(payload: bytes) -> Job:
    job: Job = pickle.loads(payload)
    return job


def pickled(value: Job | Batch) -> bytes:
    import cloudpickle

    for name, module in list(sys.modules.items()) if isinstance(value, Job) else ():
        if name.startswith("_rulewright_pack_"):  # A pack's plugins cannot be imported by name.
            cloudpickle.register_pickle_by_value(module)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, functools.cached_property):  # It holds a lock before Python 3.12.
                return functools.cached_property, (part.func,), {"attrname": part.attrname}
            return super().reducer_override(part)

    try:
        Pickler(buffer := io.BytesIO()).dump(value)
    except Exception as error:
        raise _cannot_travel(error) from error
    return buffer.getvalue()


def _cannot_travel(error: Exception) -> RulewrightError:
    message = f"The rules or their context cannot be sent to a worker ({type(error).__name__}: {error})."
    return RulewrightError(message, code=CANNOT_TRAVEL, hint="Use one worker, or install what they need on each.")
