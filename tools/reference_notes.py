"""Writes the pages of docs/reference that come from notes in the source, or with --check only compares them.

A note stands in the file that does what it describes:

    /// @limits The server
    /// - A request's headers take at most {kLongestHeaders bytes}.

Its first line names the page and the section, and the rest is Markdown. The braces become the value of that constant, of
the same file or else the only one of that name. Its unit is `bytes` or `percent`, or none for a count or a duration.
"""
import ast
import operator
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Callable

PAGES = {
    "rules": ("Rules", "What makes walkdown suspect each cause. [Diagnosis](../diagnosis.md) says how a suspect becomes a root cause."),
    "limits": ("Limits", "What is beyond a limit is refused or counted, and never taken for healthy. "
               "[Other limits](configuration.md#the-server) are keys of the server's file."),
    "collectors": ("Collectors, probes and tests", "What [the agent](../agent.md), [`collect`](../collect.md) and [`check`](../check.md) read, "
                   "and what each reader has been tested on. The kernel of the tests is a virtual machine's."),
    "metrics": ("Metrics and labels", "The server and the agent describe every series on their `/metrics`. "
                "[The catalogue](catalogue.md#signals) lists those that diagnosis reads."),
    "formats": ("Formats", "The forms of what walkdown reads, writes and stores. [Inputs](../inputs.md) says what to collect."),
    "settings": ("Site rules, hooks and presets", "[Configuration](configuration.md) has the files of the server and the agent."),
}
NOTE = re.compile(r"^/// @(\w+) (.+)\n((?:///(?! @).*\n)+)", re.M)
FIELD = re.compile(r"\{(k[A-Z]\w+)(?: (bytes|percent))?\}")
CONSTANT = re.compile(r"constexpr [\w:]+ (k\w+) = ([^;]+);")
DURATION = re.compile(r"(\d+)(s|min|h)|std::chrono::(days)\((\d+)\)")
TIME_UNITS = {"s": "second", "min": "minute", "h": "hour", "days": "day"}
OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.LShift: lambda left, right: left * 2**right, ast.Mult: operator.mul, ast.Div: operator.truediv}


class BadNote(Exception):
    pass


def number(node: ast.expr) -> float:
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        return OPERATORS[type(node.op)](number(node.left), number(node.right))
    raise BadNote(f"expected a number, found {ast.unparse(node)}")


def in_words(expression: str, unit: str) -> str:
    if duration := DURATION.fullmatch(expression):
        count = duration[1] or duration[4]
        return f"{count} {TIME_UNITS[duration[2] or duration[3]]}{'' if count == '1' else 's'}"
    value = number(ast.parse(re.sub(r"std::\w+|[{}']|(?<=\d)U", "", expression), mode="eval").body)
    if unit == "percent":
        return f"{value * 100:g}%"
    if unit == "bytes":
        for power, name in ((30, "GiB"), (20, "MiB"), (10, "KiB"), (0, "bytes")):
            if value % 2**power == 0:
                return f"{value / 2**power:,g} {name}"
    return f"{value:,.10g}"


def unwrapped(comment: str) -> str:
    """Its text, with one line for each paragraph and each item of a list."""
    return re.sub(r"(?<=\S)\n(?!- |\d+\. ) *(?=\S)", " ", re.sub(r"(?m)^/// ?", "", comment))


def pages_from(sources: dict[str, str]) -> dict[str, str]:
    """The text of each page that has notes, from each source's path and text."""
    constants: dict[str, dict[str, str]] = defaultdict(dict)
    for path, text in sources.items():
        for name, expression in CONSTANT.findall(text):
            constants[name][path] = expression

    def value(path: str, name: str, unit: str) -> str:
        places = constants[name]
        if path not in places and len(places) != 1:
            raise BadNote(f"{name} is defined in {len(places)} other files")
        return in_words(places.get(path) or next(iter(places.values())), unit)

    sections: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for path, text in sorted(sources.items()):
        for page, heading, body in NOTE.findall(text):
            try:
                if page not in PAGES:
                    raise BadNote(f"expected one of the pages {', '.join(PAGES)}, found {page}")
                sections[page][heading] += FIELD.sub(lambda field: value(path, field[1], field[2]), unwrapped(body))
            except BadNote as bad:
                raise BadNote(f'{path}: the note "{heading}": {bad}') from None
    return {page: "# {}\n\n{} `./dev reference` writes this page from the source.\n".format(*PAGES[page])
            + "".join(f"\n## {heading}\n\n{found[heading]}" for heading in sorted(found, key=str.lower))
            for page, found in sections.items()}


def main() -> int:
    root = Path(__file__).parents[1]
    sources = {str(path.relative_to(root)): path.read_text() for path in (root / "src").rglob("*") if path.suffix in (".cc", ".h")}
    stale = []
    for page, text in pages_from(sources).items():
        file = root / "docs/reference" / f"{page}.md"
        if sys.argv[1:] != ["--check"]:
            file.write_text(text)
        elif not file.exists() or file.read_text() != text:
            stale.append(page)
            print(f"docs/reference/{page}.md is out of date. Run: ./dev reference", file=sys.stderr)
    return 1 if stale else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BadNote as error:
        sys.exit(str(error))
