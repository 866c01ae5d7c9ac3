"""What the wording of an English question gives away: the thing that it is about, and its type of answer."""

import re

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.reading.stance import gives_up, is_nothing

_LONGEST = 400
"""A longer question is not read. Its target is asked of the model."""
_MOST_WORDS = 12
_POLITE = r"(?:(?:please|(?:can|could|would) you),? ){0,2}"
_THING = r"(?P<thing>.+?)"
_PICTURE = r"(?:the|this|that) (?:image|picture|photo|photograph|scene|screen|screenshot|page)"
_IN_PICTURE = re.compile(rf",? (?:(?:shown|visible|seen|located) )?(?:in|on|within) {_PICTURE}\b,?", re.I)
_POINTS = (
    r"(?:point (?:at|to|out|towards?)|(?:double[- ]|right[- ])?click(?: on| at)?|tap(?: on)?|pinpoint|locate)"
)
_FINDS = r"(?:find|show me where|show me|mark|select|press|touch|identify|highlight|indicate|spot)"
_HOW_MANY = r"(?:how many|count(?: the number of)?|what is the (?:total )?number of)"
_NAMES_A_THING = [
    re.compile(f"{_POLITE}{pattern}(?:,? please)?", re.I)
    for pattern in (
        rf"(?:{_POINTS}|{_FINDS}) {_THING}(?: is| are)?",
        rf"where(?: is| are|'s| can (?:I|you) (?:find|see)) {_THING}(?: located)?",
        rf"(?:is there|are there|(?:do|can) you see|does {_PICTURE} (?:contain|show|have)) {_THING}",
        rf"{_HOW_MANY} {_THING}(?: (?:are|is)(?: there)?| (?:can|do) you see)?",
        rf"(?:what|which) (?:colou?r|shape|size|material|brand|kind|type|number) (?:is|are) {_THING}",
        rf"(?:what(?: is| are|'s)|give(?: me)?) the [\w ]{{1,30}}? of {_THING}",
        rf"what(?: is|'s) (?:written|printed|shown) on {_THING}",
        rf"what does {_THING} (?:say|show|read)",
    )
]
_BARE_THING = re.compile(r"(?:the|an?) (?P<thing>(?:(?!\b(?:is|are|has|have|was|were)\b).)+)", re.I)
_DETERMINER = re.compile(r"^(?:the|an?|any|this|that|these|those|all(?: the)?|every|each|my|your|our) ", re.I)
_THEN_POINT = re.compile(rf",? and (?:then )?{_POINTS} (?:it|them)$", re.I)
_ASKS_MORE = re.compile(
    r"\b(?:and|then) (?:tell|say|give|answer|describe|what|how)\b|\bin relation to\b", re.I
)
_VAGUE = frozenset({"it", "this", "that", "them", "object", "thing", "image", "picture", "photo", "answer"})


def target_of(question: str) -> str | None:
    """The thing that the question is about, without its article. None unless the wording makes it plain."""
    sentences = _sentences(question)
    patterns = [*_NAMES_A_THING, _BARE_THING] if len(sentences) == 1 else _NAMES_A_THING
    for sentence in sentences:
        for pattern in patterns:
            if found := pattern.fullmatch(_IN_PICTURE.sub("", f" {sentence}").strip()) or pattern.fullmatch(
                sentence
            ):
                return _as_target(found["thing"])
    return None


def named_target(name: str, question: str) -> str | None:
    """The thing that a model named, spelt as the question spells it."""
    thing = None if is_nothing(name) or gives_up(name) else _as_target(name)
    spelt = thing and re.search(rf"\b{re.escape(thing)}\b", question, re.I)
    return spelt[0] if spelt else thing


def _as_target(phrase: str) -> str | None:
    """The phrase without its article, if it is short and names something."""
    thing = _DETERMINER.sub("", _THEN_POINT.sub("", " ".join(phrase.split()).strip(" .!?")))
    plain = 0 < len(thing.split()) <= _MOST_WORDS and len(thing) <= _LONGEST and not _ASKS_MORE.search(thing)
    return thing if plain and thing.lower() not in _VAGUE and any(map(str.isalnum, thing)) else None


def with_article(thing: str) -> str:
    """As in "is there an oven"."""
    takes_an = re.match(r"(?!uni|us[ae]|ut[ei]|eu|one\b)[aeiou]|hour", thing, re.I)
    return f"{'an' if takes_an else 'a'} {thing}"


def implied_answer(question: str) -> Answer | None:
    """The type of answer that the question's first words call for: a point, a count, or yes or no."""
    first = next(iter(_sentences(question)), "")
    if re.match(rf"{_POLITE}{_POINTS} (?!(?:all|every|each)\b)", first, re.I):
        return Answer(type="point")
    if re.match(rf"{_POLITE}{_HOW_MANY} ", first, re.I):
        return Answer(type="integer")
    if re.match(r"(?:is|are) there ", first, re.I):
        return Answer(type="yes_no")
    return None


def asks_for_a_count(question: str) -> bool:
    """Whether a question whose answer is a whole number counts things, as "What year is it?" does not."""
    counts = re.search(r"\b(?:how many|count|number of)\b", question, re.I)
    return bool(
        counts or not re.search(r"\b(?:what|which|when|read|how (?:much|old|long))\b", question, re.I)
    )


def _sentences(question: str) -> list[str]:
    parts = re.split(r"[.?!]+(?:\s+|$)|\n", question) if len(question) <= _LONGEST else []
    return [" ".join(part.split()) for part in parts if part.strip()]
