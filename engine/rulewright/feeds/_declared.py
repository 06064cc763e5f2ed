"""What a feed's declaration needs beyond its own fields: a usable schema and credential reference, and a free id."""

import functools
from collections.abc import Iterable

from rulewright._core import strictjson
from rulewright._core.check import Check
from rulewright._core.errors import RulewrightError
from rulewright._core.references import Feed
from rulewright._core.subject import Subject
from rulewright._host.host import default_host
from rulewright.security._credentials import require_reference


def require_feeds(feeds: Iterable[Feed]) -> None:
    """Raise for a mistake in the declarations, so that it shows when the rubric is built."""
    ids: set[str] = set()
    for feed in feeds:
        if not isinstance(feed, Feed):
            message = f"references is a list of Feeds, and holds a {type(feed).__name__}."
            raise RulewrightError(message, code="feed.invalid")
        try:
            if feed.id in ids:
                raise RulewrightError("Two feeds have this id.", code="feed.duplicate-id")
            if feed.token is not None:
                require_reference(feed.token)
            if feed.schema is not None:
                _schema_check(strictjson.dump(feed.schema))
        except RulewrightError as error:
            error.where = f'feed "{feed.id}"'
            raise
        ids.add(feed.id)


def require_schema(feed: Feed, content: str, met: set[str]) -> None:
    """Raise unless the JSON in `content` fits the feed's schema. `met` remembers the schemas that it has fitted."""
    if feed.schema is None or (schema := strictjson.dump(feed.schema)) in met:
        return
    for finding in _schema_check(schema).run(Subject(content)):
        raise RulewrightError(f"Its data does not match the schema. {finding}", code="feed.schema")
    met.add(schema)


@functools.lru_cache(maxsize=256)
def _schema_check(schema: str) -> Check:
    # The registered check refuses a misspelt keyword, and a $ref to a file or a URL.
    check: Check = default_host().load("checks", "json.schema")(schema=strictjson.load(schema, "schema"))
    return check
