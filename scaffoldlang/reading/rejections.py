"""Places that a reply names only to rule them out."""

import re

from scaffoldlang.reading.prose import sentence_spans
from scaffoldlang.reading.revisions import is_counterfactual
from scaffoldlang.reading.stance import cannot_find, unquoted

OTHER_ACTIONS = frozenset({"scroll", "swipe", "wait", "hotkey", "terminate", "navigate", "abort", "fail"})
"""Actions whose numbers, if they have any, are not where the target is."""

_THERE_IS_NO = re.compile(
    r"(?:\b(?:there(?: is| are|'s)|I see|I find|but|(?:screen|page|image) (?:has|shows)) no|\bthere (?:is"
    r"|are)n't an?y?"
    r"|\bnone of (?:the|these) (?:\w+ )?(?:marks|elements|boxes|cells|buttons) (?:is|are|match\w*))"
    r" (?!(?:\w+ )?(?:doubt|need|other|text|label|caption|ambiguity|question|longer|more)s?\b)"
    r"(?P<what>[^.,;\n]{0,80})",
    re.I,
)
_IS_MISSING = re.compile(
    r"\b(?:is|are|seems) (?:missing|absent|unavailable|off[- ]screen)(?=[.,;!]|$| (?:from|here)\b)"
    r"|(?:^|[.\n] ?)No [\w ]{1,30} (?:here|exists)\b"
)
_FINDS_IT = re.compile(r"[^\n]{0,12}?\bit(?: is|'s) (?:in|at|on)\b", re.I)
_WARNS = re.compile(
    r"\b(?:do ?n[o']t|should ?n[o']t|never)(?: \w+(?: on)? (?:it|that|this)(?: one)?)?\W{0,3}$"
    r"|\byou do ?n[o']t (?:want|need)\b"
    r"|\b(?:avoid|skip|ignore) (?:it|that|this)\b|\b(?:should|must) (?:be avoided|not be \w+ed)\b"
    r"|\b(?:it|that|this|which)(?: is not|'s not| isn't) (?:what|it|right|correct|the (?:one|target|right"
    r"|correct))\b"
    r"|(?:^\W{0,3}|\b(?:it|that|this|which) ?)(?:is|'s|would be) (?:the )?(?:wrong|incorrect|a mistake)\b"
    r"|\b(?:similar|like it),? but\b",
    re.I,
)
_PLACE = r"(?:@|[A-Z]{0,2}\d{1,4}|\(\d[\d, .]{1,20}\))"
_IS_SOMETHING_ELSE = re.compile(
    rf"^\W{{0,4}}(?:\w+ )?\W{{0,2}}{_PLACE}\W{{0,3}} (?:is|holds|has|contains|shows)\b[^.;\d@]{{1,80}}?"
    r"(?:, not|,? and not| rather than| instead of| \(not) [^\d@]{1,60}$"
)
_MOVES = re.compile(
    r"\b(?:scroll|swip)(?:e|ing)?(?:\(|(?: (?:up|down|left|right))? (?:at|by|from) \(?\d| (?:up|down) (?:at"
    r"|by|from) @)",
    re.I,
)
_PRONOUN_OPENS = re.compile(r"\W{0,3}(?:(?:but|however,|so) )?(?:it|that|this|do ?n[o']t|avoid)\b", re.I)
_CHOOSES = re.compile(
    r"\b(?:answer|so|therefore|thus|click|tap|press|select|choose|pick|use|open|it is|it's)\b", re.I
)


def says_absent(text: str) -> bool:
    """Whether the text says that something is not there at all. "There is no cup in B2" does not."""
    own = unquoted(text)
    return bool(_IS_MISSING.search(own)) or any(
        not re.search(r"\d", found["what"]) and not _FINDS_IT.match(own, found.end())
        for found in _THERE_IS_NO.finditer(own)
    )


def rules_out(sentence: str, following: str = "") -> bool:
    """Whether the sentence, or the one that follows it, warns against the place that the sentence names."""
    own = unquoted(sentence[-600:]).strip()
    # A warning that comes before the place is about something else.
    places = list(re.finditer(_PLACE, own))
    if not places:
        return False
    marked = [place for place in places if place[0] == "@"]
    last = (marked or places)[-1]
    if (last is places[-1] and _WARNS.search(own[last.end() :])) or _IS_SOMETHING_ELSE.match(own):
        return True
    warned = _PRONOUN_OPENS.match(following) and _WARNS.search(following[:200].strip())
    return bool(warned or _MOVES.search(own)) or is_counterfactual(own)


def without_ruled_out(text: str) -> str:
    """The text less the sentences whose places it rules out."""
    spans = sentence_spans(text)
    pairs = zip(spans, [*spans[1:], ""], strict=False)
    return "".join("\n" if rules_out(sentence, following) else sentence for sentence, following in pairs)


def lacks_target(text: str) -> bool:
    """Whether the text says, in any way, that something is not to be seen."""
    return says_absent(text) or cannot_find(text)


def only_describes(lead: str, rest: str) -> bool:
    """Whether the sentence round a marker says what is at that place, and does not choose it."""
    if _CHOOSES.search(lead) or re.search(r"\b(?:target|the one|best|right|correct)\b", rest):
        return False
    return bool(re.search(r"\w", rest) or re.search(r"(?:\b(?:is|at|in|mark|element)|\() ?\W{0,3}@$", lead))
