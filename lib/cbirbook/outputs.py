"""Write for other programs: users' text stays text, and no file of theirs is replaced."""

import re
import unicodedata
from pathlib import Path

from cbirbook.files import replacing

_LATEX = {
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "−": "$-$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "–": "--",
    "—": "---",
    "’": "'",
    **{letter: rf"\{name}{{}}" for letter, name in zip("øØłŁ", "oOlL", strict=True)},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327",
        "`'^~=u.\"rvc",
        strict=True,
    )
)
_GREEK = "αβγδεζηθικλμνξπρστυφχψω"


def check_replaceable(path: Path, sign: bytes, what: str) -> None:
    """Refuse a file that exists, unless it is empty or `sign`, a pattern, shows it to be ours."""
    if not path.exists():
        return
    content = path.read_bytes()
    if content and not re.search(sign, content):
        raise ValueError(f"{path} exists and is not {what}: choose another name")


def write_text(path: Path, text: str) -> None:
    """In UTF-8, whole or not at all."""
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def for_spreadsheet(value: object) -> object:
    """Keep a spreadsheet from reading text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value


def on_one_line(text: str) -> str:
    """With a space for each line break, and for whatever else would command a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#!{}]", r"\\\g<0>", on_one_line(text))


def for_latex(text: str) -> str:
    """ASCII that needs no package. A letter that plain LaTeX cannot set becomes its U+ number."""
    letters = unicodedata.normalize("NFC", on_one_line(text))
    return "".join(map(_latex_letter, re.sub("-(?=-)", "-\0", letters)))


def _latex_letter(letter: str) -> str:
    if letter == "\0":
        return "{}"  # or two hyphens would become a dash
    if letter in _LATEX or letter.isascii():
        return _LATEX.get(letter, letter)
    if letter in _GREEK:
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return rf"$\{name}$"
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"(U+{ord(letter):04X})"
