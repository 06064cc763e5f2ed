"""Logging in to a hosted index, and creating repositories on it."""

from contextlib import closing
from typing import Literal

from rulewright._core.errors import RulewrightError
from rulewright.packs._scaffold import require_name
from rulewright.registry._logins import checked, forget_api_key, save_api_key
from rulewright.registry._transport import Location, is_url, locate
from rulewright.registry._web import WebRegistry


def login(api_key: str, *, registry: Location = None) -> str:
    """Try the key, keep it in the OS keychain for this registry, and return the name of its user.

    Args:
        api_key: Your API key for a hosted index.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        # Needs a hosted index and a keychain.
        import os

        from rulewright.registry import login

        user = login(os.environ["ACME_API_KEY"], registry="https://packs.example.com")
    """
    location = locate(registry)
    if not is_url(location):
        hint = "Name a hosted index with --registry URL."
        raise RulewrightError("A folder needs no login.", code="registry.folder", where=location, hint=hint)
    with closing(WebRegistry(location)) as hosted:
        hosted.api_key = key = checked(api_key.strip())
        user = str(hosted.call("GET", "whoami").get("user"))
    save_api_key(location, key)
    return user


def logout(*, registry: Location = None) -> bool:
    """Remove this registry's key from the keychain. False if there was none.

    Args:
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        # Needs a keychain.
        from rulewright.registry import logout

        logout(registry="https://packs.example.com")
    """
    return forget_api_key(locate(registry))


def create(name: str, *, visibility: Literal["private", "public"] | None = None, registry: Location = None) -> str:
    """Make a repository, private unless told otherwise, or change its visibility. Returns the visibility.

    Args:
        name: The repository, as `NS/NAME`.
        visibility: "private" or "public". Only a hosted index has private repositories.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        from rulewright.registry import create

        create("acme/billing", visibility="public")
    """
    require_name(name)
    location = locate(registry)
    if is_url(location):
        with closing(WebRegistry(location)) as hosted:
            return str(hosted.call("PUT", f"repositories/{name}", {"visibility": visibility}).get("visibility"))
    if visibility == "private":
        hint = "Use the folder's permissions, or a hosted index."
        raise RulewrightError(
            "A folder has no private repositories.", code="registry.folder", where=location, hint=hint
        )
    return "public"  # The first push makes its files.
