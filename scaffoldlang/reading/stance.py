"""Words by which a reply denies something, or gives no answer."""

import re
from functools import lru_cache

NOT_FOUND = "not found"
"""What a prompt offers as the answer where the target is not there."""
NO_ANSWER = "no answer given"
"""What a judge says of a reply that gives no answer."""

_UNABLE = (
    r"\b(?:can ?not|can't|could ?not|couldn't|unable to|not able to|do(?:es)? ?n[o']t|did ?n[o']t|failed to"
    r"|(?:not possible|impossible|no way) to)\s(?:\w+\s){0,2}?"
)
_PICTURE = r"(?:image|picture|photo|screenshot|screen|page|scene|frame|view)"
_CANNOT_TELL = re.compile(
    rf"{_UNABLE}(?:determined?|tell|know|answer(?:ed)?|count|choose|say|assist|help|read|calculated?"
    r"|provide)\b"
    rf"|{_UNABLE}(?:see|view|access|open) (?:the |this |that |an |any |your )?(?:image|picture|photo)s?\b"
    r"|\bno (?:image|picture|idea|clue)\b|\b(?:not enough|insufficient) information\b|\billegible\b",
    re.I,
)
_CANNOT_FIND = re.compile(
    rf"{_UNABLE}(?:find|found|locate|located|see|seen|identify|detect|spot|exist)\b"
    rf"|{_UNABLE}appear(?! to)|\b{_PICTURE} does ?n[o']t (?:contain|show|have|include)\b"
    r"|(?:\bnot|n't) (?:\w+ly )?(?:visible|found|present|shown|marked|there|here|(?:in|on) (?:the "
    rf"|this )?{_PICTURE})\b"
    rf"|\bnot_found\b|\bno such\b|\bnowhere\b|\bthere are none\b"
    rf"|\b(?:there is|there are|there's|I see) no [^.\n]{{1,60}}? (?:in|on) (?:the|this) "
    rf"(?:\w+ )?{_PICTURE}\b"
    r"|\bno [^.\n]{1,40}? (?:is |was |are )?(?:visible|found|present)\b",
    re.I,
)
# A capital marks a name, as in "Do Not Disturb", unless it opens the clause or the whole word has capitals.
_DENIAL = re.compile(
    r"(?:\b(?:not|NOT|never|neither|nor|cannot|incorrect|wrong|avoid|ruled? out|rather than|instead of"
    r"|eliminated?|none of)|n't|\bno(?= \w)|^\W{0,4}(?:Not|Never|Neither|Avoid|Instead of|Rather than"
    r"|None of))\b"
)
_NONE_THERE = re.compile(
    r"(?:there (?:are|is)|there's|I see) (?:no|none)\b(?! (?:\w+ )?(?:ways?|need|doubt|means|than"
    r"|numbers? (?:given|shown))\b"
    r"| (?:image|picture|answer|longer|(?:informa|indica|ques|men|op)tion)\b)",
    re.I,
)
_QUOTED = re.compile(r"\"[^\"\n]{1,80}\"|(?<!\w)'[^'\n]{1,80}'(?!\w)")
_NOTHING = re.compile(r"\W{0,6}(none|nothing|empty|null|n/a|no \w+)?\W{0,6}", re.I)


def unquoted(text: str) -> str:
    """The text without its quotations, whose words are not the model's own."""
    return _QUOTED.sub('""', text) if '"' in text or text.count("'") > 1 else text


# Several stages ask this of the same reply.
@lru_cache(maxsize=4)
def cannot_tell(text: str) -> bool:
    """Whether the text says that the question cannot be answered."""
    return bool(_CANNOT_TELL.search(unquoted(text)))


@lru_cache(maxsize=4)
def cannot_find(text: str) -> bool:
    """Whether the text says that something is not to be seen in the picture."""
    return bool(_CANNOT_FIND.search(_CANNOT_TELL.sub("", unquoted(text))))


def says_there_is_none(text: str) -> bool:
    """Whether the text opens as "There are no dogs" does."""
    return bool(_NONE_THERE.match(text))


def gives_up(text: str) -> bool:
    """Whether the text says that it cannot tell, or cannot find something."""
    return cannot_tell(text) or cannot_find(text)


def denies(clause: str) -> bool:
    """Whether the clause says what is not so."""
    return bool(_DENIAL.search(unquoted(clause)))


def is_nothing(text: str) -> bool:
    """Whether the text stands for an empty list, as "none" and "no dogs" do."""
    return bool(_NOTHING.fullmatch(text)) and not cannot_tell(text)
