"""Escapes text for pdflatex without any package, and estimates its width."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

UNICODE_MACRO = r"\UnicodeText"
UNICODE_MACRO_DEFINITION = rf"\providecommand{{{UNICODE_MACRO}}}[2]{{\ifdefined\Umathchar#1\else#2\fi}}"
"""Prints its first argument under XeTeX and LuaTeX, and its ASCII substitute under pdfTeX."""

# The non-ASCII characters that LaTeX's default font encodings (OT1 and TS1) provide.
_SUPPORTED_CHARACTERS = frozenset(
    "¡¢£¤¥¦§¨©ª¬®¯°±²³´µ¶·¸¹º¼½¾¿ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖ×ØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõö÷øùúûüýÿĀāĂăĆćĈĉĊċČčĎďĒēĔĕĖėĚě"
    "ĜĝĞğĠġĢģĤĥĨĩĪīĬĭİıĴĵĶķĹĺĻļĽľŁłŃńŅņŇňŌōŎŏŐőŒœŔŕŖŗŘřŚśŜŝŞşŠšŢţŤťŨũŪūŬŭŮůŰűŴŵŶŷŸŹźŻżŽžǍǎǏǐǑǒǓǔȘșȚț"
    "‐‑—‘’“”†‡•…‰₩€℃№™←↑→↓"
)
_MATH_COMMANDS = dict(
    zip(
        "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ≤≥≠≈∞",
        (
            "alpha", "beta", "gamma", "delta", "varepsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu",
            "nu", "xi", "pi", "rho", "varsigma", "sigma", "tau", "upsilon", "varphi", "chi", "psi", "omega", "Gamma",
            "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega", "leq", "geq", "neq",
            "approx", "infty",
        ),
        strict=True,
    )
)  # fmt: skip
_REPLACEMENTS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "–": "--",
    **{character: f"{{{character}}}" for character in "[]*"},  # The previous row's \\ would take them as arguments.
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"$\\{command}$" for character, command in _MATH_COMMANDS.items()},
}
# Upper bounds of widths in 10-point Computer Modern, in points.
SPACE_WIDTH = 3.4
_WIDTH_CLASSES = (
    (re.compile(r"[.,:;!'’‘|\[\]il]"), 2.8),
    (re.compile(r"[-()fjrst]"), 4.0),
    (re.compile(r"[0-9aceogz–/?*$]"), 5.0),
    (re.compile(r"[bdhknpquvxyß-åç-ÿ_]"), 5.6),
    (re.compile(r"[A-LN-VX-Zw+−±×<>=&]"), 7.8),
)
_MAX_CHARACTER_WIDTH = 11.2


class LatexText(NamedTuple):
    source: str
    width: float
    """In points, at a font size of 10 points."""


def escape_word(word: str) -> list[LatexText]:
    """Return the LaTeX source and width of each character of `word`."""
    word = unicodedata.normalize("NFC", word)
    return [
        # An empty group prevents the ligature that turns hyphens into a dash.
        LatexText("-{}", 4.0) if word.startswith(("--", "-–"), index) else _escape_character(character)
        for index, character in enumerate(word)
    ]


@cache
def _escape_character(character: str) -> LatexText:
    if " " <= character <= "~" or character in _SUPPORTED_CHARACTERS or character in _REPLACEMENTS:
        width = next((width for pattern, width in _WIDTH_CLASSES if pattern.match(character)), _MAX_CHARACTER_WIDTH)
        return LatexText(_REPLACEMENTS.get(character, character), width)
    # The substitute is the character without its diacritics, if that is ASCII, or else its code point.
    base = "".join(part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part))
    substitute = escape_word(base if base.isascii() and base.isalnum() else f"[U+{ord(character):04X}]")
    source = "".join(part.source for part in substitute)
    if character.isprintable():
        source = f"{UNICODE_MACRO}{{{character}}}{{{source}}}"
    return LatexText(source, sum(part.width for part in substitute))
