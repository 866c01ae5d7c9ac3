"""Typography, Markdown and LaTeX, reduced to plain text."""

import re

_TYPOGRAPHY = {
    **str.maketrans(
        "\uff08\uff09\uff0c\uff1a\uff3b\uff3d\u2019\u201c\u201d\u00a0\u202f\u2009", '(),:[]\'""   '
    ),
    **dict.fromkeys(map(ord, "\u2212\u2013\u2010\u2011\u2012\ufe63\uff0d"), ord("-")),
}
_STYLED = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox|operatorname) ?\{([^{}]{0,200})\}")
_DELIMITER = re.compile(r"\\[()\[\]]|\$\$|\\(?:left|right|displaystyle)\b")
_INLINE = re.compile(r"(?<![\w\\])\$(?=\S)([^$\n]{1,200}?)(?<=[^\s\\])\$(?!\d)")
_SPACE = re.compile(r"\\[,;:! ]|\\q?quad\b|(?<=[\d{(])~|~(?=[a-zA-Z])")
_DEGREES = re.compile(r"\^ ?\{? ?\\circ\b(?: ?\})?|\\degree\b")
_FRACTION = re.compile(r"\\[dt]?frac ?\{ ?(-?[\w.]{1,20}) ?\} ?\{ ?([\w.]{1,20}) ?\}")
_SIGNS = {
    "times": "\u00d7",
    "cdot": "\u00d7",
    "div": "÷",
    "approx": "≈",
    "pi": "π",
    "sqrt": "√",
    "angle": "∠",
}
_SIGN = re.compile(rf"\\({'|'.join(_SIGNS)})(?![a-z])")


def plain_punctuation(text: str) -> str:
    """The text with full-width and typographic punctuation replaced by that of ASCII."""
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def without_emphasis(text: str) -> str:
    """The text without Markdown's bold and code, and without LaTeX's changes of font."""
    if "\\" in text:
        text = _STYLED.sub(r"\1", _STYLED.sub(r"\1", text))
    return text.replace("**", "").replace("`", "")


def _typed_fraction(fraction: re.Match[str]) -> str:
    """A space sets the fraction off from a whole number before it, but never from its sign."""
    signed = fraction.string.endswith(("-", "("), 0, fraction.start())
    return f"{' ' * (not signed)}{fraction[1]}/{fraction[2]}"


def without_markup(text: str) -> str:
    """The text without emphasis, and with its LaTeX written as one would type it, such as `3/4`."""
    text = without_emphasis(text)
    if "$" in text or "\\" in text:
        text = _INLINE.sub(r"\1", _DELIMITER.sub("", text))
    if "\\" in text or "{" in text:
        text = _SPACE.sub(" ", _DEGREES.sub("°", text.replace("{,}", ",")))
        text = re.sub(r"(^|[=(] ?|\bis )- (?=\\[dt]?frac)", r"\1-", text)
        text = _SIGN.sub(lambda sign: _SIGNS[sign[1]], _FRACTION.sub(_typed_fraction, text))
        text = re.sub(r"\\([%$&#])", r"\1", text)
    return re.sub(r"[ \t]{2,}", " ", text) if "  " in text or "\t" in text else text
