"""The built-in checks, offered through the same hook as anyone's."""

from rulewright.host.hooks import hookimpl

_KINDS = {
    "json.field_enum": "json.documents:JsonFieldEnum",
    "json.schema": "json.documents:JsonSchema",
    "json.valid": "json.documents:ValidJson",
    "text.character_count": "text.counts:CharacterCount",
    "text.ends_with": "text.phrases:EndsWith",
    "text.forbidden_terms": "text.terms:ForbiddenTerms",
    "text.language": "text.languages:Language",
    "text.letter_case": "text.style:LetterCase",
    "text.markdown": "text.style:Markdown",
    "text.one_of": "text.phrases:OneOf",
    "text.paragraph_count": "text.counts:ParagraphCount",
    "text.pii_free": "pii.leaks:PiiFree",
    "text.regex": "text.patterns:Regex",
    "text.regex_count": "text.patterns:RegexCount",
    "text.required_terms": "text.terms:RequiredTerms",
    "text.secret_free": "pii.leaks:SecretFree",
    "text.sentence_count": "text.counts:SentenceCount",
    "text.starts_with": "text.phrases:StartsWith",
    "text.term_count": "text.terms:TermCount",
    "text.url_hosts": "text.urls:UrlHosts",
    "text.word_count": "text.counts:WordCount",
}


@hookimpl
def rulewright_checks() -> dict[str, str]:
    return {kind: f"rulewright.checks.{target}" for kind, target in _KINDS.items()}
