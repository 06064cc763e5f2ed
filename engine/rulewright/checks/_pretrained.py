"""A model from the Hugging Face hub or a folder. Only weights are loaded, never code or pickles."""

from typing import Any

from rulewright._core.errors import RulewrightError, import_extra


def load_pretrained(name: str, task: str, *, extra: str, wanted: str) -> tuple[Any, Any]:
    """The tokenizer and the network.

    Args:
        name: A name on the hub, or a folder.
        task: The end of the name of an `AutoModelFor` class.
        extra: The extra that installs the libraries.
        wanted: What kind of model it must be, for an error's hint.
    """
    transformers = import_extra("transformers", extra)
    loader = getattr(transformers, f"AutoModelFor{task}")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        return tokenizer, loader.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise RulewrightError(
            f'The model "{name}" cannot be loaded: {str(error).splitlines()[0]}',
            code=f"{extra}.model",
            hint=f"Give the name of {wanted} on the Hugging Face hub, or a folder, with safetensors weights.",
        ) from error
