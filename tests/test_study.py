"""The study's placebo differs from its preset only in the marks."""

import pytest

import scaffoldlang as sl
from scaffoldlang.core.profile import Profile
from tests.support import CAT, COFFEE, ROOT


@pytest.mark.parametrize("profile", [Profile(), Profile(size=(512, 512), patch=64)])
@pytest.mark.parametrize(("photo", "kind"), [(CAT, "yes_no"), (COFFEE, "integer")])
def test_the_placebo_sends_scaffolds_words_and_its_unmarked_picture_twice(photo, kind, profile):
    marked, placebo = (
        sl.load(name).compile(photo, "Which?", answer=sl.Answer(type=kind), profile=profile).request
        for name in ("scaffold", ROOT / "study" / "placebo.scaf")
    )
    original, overlay = (picture.digest for picture in marked[-1].pictures)

    def parts(request):
        return [(m.role, part if isinstance(part, str) else part.digest) for m in request for part in m.parts]

    assert original != overlay
    assert parts(placebo) == [(role, original if part == overlay else part) for role, part in parts(marked)]
