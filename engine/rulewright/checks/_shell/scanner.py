"""Splitting a script into simple commands and the keywords and operators between them.

tree-sitter-bash's own scanner misreads some valid Bash without reporting an error. It can take the line after a
pipeline for more arguments, splits `$a/$b/` in two, and misses substitutions in heredocs. Each would hide a command
from the rules, so the grammar is given only an outline of the script, such as `c && c | c ;`.
"""

import re

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell import grammar
from rulewright.checks._shell.syntax import Characters, Command, Node, Redirect, UnreadableScript, Word, bare_text
from rulewright.checks._shell.words import WordReader

_BLANK = lazy_regex(r"(?:[ \t\r]+|\\\r?\n)*+(?:#[^\n]*)?")
_BLANK_LINES = lazy_regex(r"(?:\s|#[^\n]*)*+")
_OPERATOR = lazy_regex(r"&&|\|\||;;&?|;&|\|&?|[;&()\n]")
_REDIRECT = lazy_regex(r"(\d{0,4})(<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>](?!\())[ \t]*")
_KEYWORD = lazy_regex(
    r"(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|time(?: -p)?(?! +-)|[{}!]|\[\[)"
    r"(?=[\s;&|()<>]|\Z)"
)
_EMPTY_PARENTHESES = lazy_regex(r"[ \t]*\([ \t]*\)")
_TEST_OPERATOR = lazy_regex(r"[&|()<>]+")
_CLOSERS = ("fi", "done", "esac", "}", ")")
_NO_OP: Word = (Characters(":", False),)


def parse(text: str) -> Node:
    """The tree of a script. Raises `UnreadableScript` if it is not valid Bash."""
    return _parse_script(text, 0, False)[0]


def _parse_script(text: str, position: int, nested: bool) -> tuple[Node, int]:
    scanner = Scanner(text, position, _parse_script)
    outline = scanner.scan(nested)
    return grammar.arrange(outline), scanner.position


class Scanner(WordReader):
    def scan(self, nested: bool) -> grammar.Outline:
        """Read to the end of the text or, if `nested`, past the `)` that closes a substitution."""
        self._outline = grammar.Outline()
        self._heredocs: list[Redirect] = []
        depth = 0
        while self.take(_BLANK) and self.peek():
            if keyword := self.take(_KEYWORD):
                self._keyword(keyword[0])
            elif arithmetic := self.arithmetic():
                self._outline.add("c", Command([_NO_OP, (arithmetic,)], self._command().redirects))
            elif self.text.startswith("&>", self.position) or not (operator := self.take(_OPERATOR)):
                self._command_or_function()
            elif operator[0] == ")" and nested and depth == 0:
                nested = False
                break
            else:
                depth += {"(": 1, ")": -1}.get(operator[0], 0)
                self._operator(operator[0])
        if nested:
            raise UnreadableScript("A $( is never closed.")
        self._heredoc_bodies()
        return self._outline

    def _operator(self, operator: str) -> None:
        if operator == "\n":
            self._heredoc_bodies()
            if self._outline.last in ("c", "for v in w", *_CLOSERS):
                self._outline.add(";")
        elif operator == ")":
            self._closer(operator)
        elif operator in (";;", ";&", ";;&"):
            self._outline.add(";;")
            self._case_patterns()
        else:
            self._outline.add(operator)

    def _keyword(self, keyword: str) -> None:
        if keyword in _CLOSERS:
            self._closer(keyword)
        elif keyword in ("for", "select"):
            self._for_header()
        elif keyword == "case":
            self._case_header()
        elif keyword == "function":
            name = self._next_word()
            self.take(_EMPTY_PARENTHESES)
            self._outline.add("f()", Command([name], []))
        elif keyword == "[[":
            self._test()
        elif keyword not in ("!", "time", "time -p"):
            self._outline.add(keyword)

    def _closer(self, closer: str) -> None:
        self.take(_BLANK)
        redirects = []
        while redirect := self._redirect():
            redirects.append(redirect)
            self.take(_BLANK)
        self._outline.close(closer, redirects)

    def _next_word(self) -> Word:
        self.take(_BLANK)
        return self.word()

    def _command(self) -> Command:
        command = Command([], [])
        while self.take(_BLANK):
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif word := self.word():
                command.words.append(word)
            else:
                break
        return command

    def _command_or_function(self) -> None:
        command = self._command()
        if len(command.words) == 1 and self.take(_EMPTY_PARENTHESES):
            self._outline.add("f()", command)
        elif self.peek() == "(" or not (command.words or command.redirects):
            raise UnreadableScript(f"The command has a {self.peek()} where Bash allows none.")
        else:
            self._outline.add("c", command)

    def _redirect(self) -> Redirect | None:
        match = self.take(_REDIRECT)
        if not match:
            return None
        redirect = Redirect(match[1], match[2], self._next_word())
        if not redirect.target:
            raise UnreadableScript(f"Nothing follows {redirect.operator}.")
        if redirect.operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        return redirect

    def _heredoc_bodies(self) -> None:
        for heredoc in self._heredocs:
            delimiter = "".join(part.text for part in heredoc.target if isinstance(part, Characters))
            lines = []
            while True:
                if not self.peek():
                    raise UnreadableScript(f"The heredoc has no line with only {delimiter[:40]} to end it.")
                line = self._line()
                if heredoc.operator == "<<-":
                    line = line.lstrip("\t")
                if line.rstrip("\r\n") == delimiter:
                    break
                lines.append(line)
            if bare_text(heredoc.target):
                heredoc.target = self.expanding("".join(lines))
            else:
                heredoc.target = (Characters("".join(lines), True),)
        self._heredocs.clear()

    def _line(self) -> str:
        start = self.position
        self.position = self.text.find("\n", start) + 1 or len(self.text)
        return self.text[start : self.position]

    def _for_header(self) -> None:
        self.take(_BLANK)
        start = self.position
        if arithmetic := self.arithmetic():
            counter = re.findall(r"\w+|$", self.text[start : self.position])[0]
            header = Command([(Characters(counter, False),), (Characters("in", False),), (arithmetic,)], [])
            self._outline.add("for v in w", header)
            self.take(_BLANK)
            self.skip(";")
            self._outline.add(";")
            return
        header = self._command()
        if not header.words or header.redirects or [bare_text(word) for word in header.words[1:2]] not in ([], ["in"]):
            raise UnreadableScript("A for loop must start as: for name in words; do")
        self._outline.add("for v in w", header)

    def _case_header(self) -> None:
        subject = self._next_word()
        self.take(_BLANK_LINES)
        if bare_text(self.word()) != "in":
            raise UnreadableScript("A case must start as: case word in")
        self._outline.add("case w in", Command([_NO_OP, subject], []))
        self._case_patterns()

    def _case_patterns(self) -> None:
        self.take(_BLANK)
        if self.skip("\n"):
            self._heredoc_bodies()
        self.take(_BLANK_LINES)
        keyword = _KEYWORD.match(self.text, self.position)
        if keyword and keyword[0] == "esac":
            return
        self.skip("(")
        patterns = [self._next_word()]
        while self.take(_BLANK) and self.skip("|"):
            patterns.append(self._next_word())
        if not self.skip(")"):
            raise UnreadableScript("A pattern of a case has no ).")
        self._outline.add("p)", Command([_NO_OP, *patterns], []))

    def _test(self) -> None:
        """Inside `[[ ]]`, operators are only words."""
        words: list[Word] = [(Characters("[[", False),)]
        while bare_text(words[-1]) != "]]":
            self.take(_BLANK_LINES)
            if word := self.word():
                words.append(word)
            elif not self.take(_TEST_OPERATOR):
                raise UnreadableScript("A [[ is never closed.")
        self._outline.add("c", Command(words, self._command().redirects))
