"""Answers that are no places, from replies as models write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaffoldlang as sl

COLOURS = ["red", "blue", "green", "light blue"]
POINTS = ["Point A", "Point B", "Point C", "Point D"]
ANGLES = ["35°", "55°", "70°", "140°"]


def parse(kind, reply, choices=None, **keys):
    return sl.Answer(type=kind, **keys).parse(reply, choices)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[[-$12.75]]", -12.75),
        ("[[$-12.75]]", -12.75),
        ("[[€1,300]]", 1300),
        ("[[.25]]", 0.25),
        ("[[80kg]]", 80),
        ("[[2.5e3]]", 2500),
        ("[[3/4]]", 0.75),
        (r"$\boxed{\frac{3}{4}}$", 0.75),
        (r"\boxed{1.5 \times 10^{-3}}", 0.0015),
        (r"\boxed{16 \text{ cm}^2}", 16),
        (r"\boxed{45^\circ}", 45),
        (r"\boxed{12.5\%}", 12.5),
        (r"\boxed{x = 7}", 7),
        ("[[7 bn]]", None),
        ("[[7k]]", None),
        ("[[<4]]", None),
        ("[[more than 4]]", None),
        ("[[4+]]", None),
        ("[[3-5]]", None),
        ("[[1 200]]", 1200),
        ("[[2 1/2]]", 2.5),
        ("[[2:3]]", None),
        ("[[04/05/2006]]", None),
        (r"\boxed{\sqrt{2}}", None),
        (r"\boxed{3\sqrt{2}}", None),
        (r"\boxed{4\pi}", None),
        (r"\boxed{\frac{\pi}{2}}", None),
        (r"\boxed{2^{10}}", None),
        (r"\boxed{2x}", None),
        ("The sum is smudged on page 3.", None),
        ("The sum is illegible. It may be 3.", None),
        ('{"total": null, "page": 4}', None),
        ('{"total": 18.5, "page": 4}', 18.5),
        ('Here it is:\n```json\n{"reasoning": "2 and 3", "answer": "5"}\n```', 5),
        ('{"dogs": 3}', 3),
        ('{"dogs": 3, "cats": 2}', None),
        ("The difference in age between the two men is 12 years.", 12),
        ("There are 3 bars with values below 40.", 3),
        ("Between 2014 and 2015 the rate was 2%.", 2),
        ("It is between 5 and 10.", None),
        ("It is 5 to 10.", None),
        ("It is 5, or maybe 6.", None),
        ("I cannot tell their ages. However, the gap appears to be 10 years.", 10),
        ("I cannot see the image. If there are 3 rows, there are 12.", None),
        ("The answer is 5. If the corner counts too, the answer is 6.", 5),
    ],
)
def test_numbers(reply, expected):
    assert parse("number", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The total is 4 + 3 = 7", 7),
        ("The total is 4 + 3", None),
        ("Row A count: 4\nRow B count: 2\nSo there are 6 cats.", 6),
        ("Row A count: 4\nRow B count: 2", None),
        ("Row A: 2\nRow B: 2", None),
        ("Row 1 = 4\nRow 2 = 2", None),
        ("Left: 4\nRight: 2\n**Total: 6**", 6),
        ("There are [[4]] cats.\n[[4]]", 4),
        (r"2 rows of 5 make 10. \boxed{10}", 10),
        ("There are no cats.", 0),
        ("There are no cats, but 2 dogs.", None),
        ("There is no way to know.", None),
        ("There are four people. Two sit, and two stand.", 4),
        ("There are three apples: two red and one green.", 3),
        ("There are 3 cats and 2 dogs.", None),
        ("There are 3 cats, 2 dogs.", None),
        ("I see 2 cups:\n1. a red cup\n2. a blue cup", 2),
        ("There is one dog.", 1),
        ("There are 4 cubes. After removing 1, 3 are left.", 3),
        ("I see 2 above and 3 below, for a total of 5.", 5),
        ("Top: 2. Bottom: 3. That is 5 in total.", 5),
        ("The left has a total of 3. The right has a total of 2.", None),
        ("The total is 5 + 7 = 12. The mean is 12 / 2 = 6.", None),
        ("9 dots ÷ 3 groups = 3 dots\nThere are 3 dots in each group.", 3),
        ("x = 2 or x = 3", None),
        ("a hundred and two", None),
        ("It is 3 and not 4.", 3),
        ("One is visible.", 1),
        ("4\n\nThe two at the back are small.", 4),
        ("I count 4. Wait, there is one more. Actually there are 5.", 5),
        ("[[4]]\nIf the toy counts, it is [[5]].", None),
    ],
)
def test_counts(reply, expected):
    assert parse("integer", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<answer>no</answer>", "no"),
        ("<|begin_of_box|>Yes<|end_of_box|>", "yes"),
        (r"\boxed{\text{Yes}}", "yes"),
        ('{"answer": false}', "no"),
        ("[[NOT true]]", None),
        ("[[No idea]]", None),
        ("[[no answer]]", None),
        ("[[yes and no]]", None),
        ("No, I can't see the picture.", None),
        ("No, I can't see a dog.", "no"),
        ("No, it is not possible to tell.", None),
        ("Yes, there is a dog, but I cannot tell its breed.", "yes"),
        ("It is hard to see. Therefore, yes, it is a dog.", "yes"),
        ("The bar is lower.\n\nNo", "no"),
        ("Is it a dog? Yes?", None),
    ],
)
def test_yes_or_no(reply, expected):
    assert parse("yes_no", reply) == expected


@pytest.mark.parametrize(
    ("choices", "reply", "expected"),
    [
        (["A is closer", "B is closer"], "Point B is closer to the lens. Point A is further off.", "B"),
        (["A is closer", "B is closer"], "Point B is closer than point A.", "B"),
        (["A is closer", "B is closer"], "Point A is further off than point B.", None),
        (
            ["left", "right"],
            "The cup was left, and is now right. That suggests that it moved from left to right.",
            "B",
        ),
        (POINTS, "Point A is closer. Therefore point B is further off.", "A"),
        (POINTS, "(B) Point B\n\n(D) is on the tail.", None),
        (POINTS, "(A) looks likely at first.\nIt is too low, though. Therefore (C) is it.", "C"),
        (POINTS, "Point A is closer to the camera. Point B is further back.", "A"),
        (None, "Point A is closer to the camera. Point B is further back.", "A"),
        (POINTS, "Point A is on the ear. Point B is on the nose. Point C is on the tail.", None),
        (POINTS, "Point A is on the ear, and point B is on the nose.\n\n(C) Point C", "C"),
        (POINTS, "(A) Point A is on the ear.\n(B) Point B is on the nose.", None),
        (POINTS, "(A) is on the ear.\n(B) is on the nose.\nSo the match is point B.", "B"),
        (POINTS, "Point A is too far to the left. Point C matches the reference.", "C"),
        (ANGLES, "Since ∠A = 110°, the other is 20°. None of the options match.", None),
        (ANGLES, "Angle B is 20°.", None),
        (ANGLES, "Given that ∠A is 35°, ∠C is 70°.", "C"),
        (ANGLES, "It is 20°, which is not among the options. The closest is (A).", "A"),
        (ANGLES, r"Twice 35° is \boxed{70^\circ}", "C"),
        (ANGLES, r"\boxed{\text{(B)}}", "B"),
        (ANGLES, r"The answer is (B). \boxed{\text{None}}", None),
        (ANGLES, "The answer is none of them, though (A) is close.", None),
        (COLOURS, "A **blue** van.", "B"),
        (COLOURS, "A 4x4 in green.", "C"),
        (COLOURS, "It is red or green.", None),
        (COLOURS, "The answer is (A) or (C).", None),
        (COLOURS, "The answer is A, C", None),
        (COLOURS, "The answer is C because the van is not red.", "C"),
        (COLOURS, "The answer is a light blue van.", "D"),
        (COLOURS, "**Answer:**\n\n**C**", "C"),
        (COLOURS, "answer: c", "C"),
        (COLOURS, "c) green", "C"),
        (COLOURS, "The van is green (C).", "C"),
        (COLOURS, "The van is green (B).", None),
        (COLOURS, "The answer is not A but B.", "B"),
        (COLOURS, "A is wrong, B is wrong, so C.", "C"),
        (COLOURS, "I think it's C.", "C"),
        (COLOURS, "Option A is wrong. Option C fits.", "C"),
        (COLOURS, "The answer is A. Wait, that is a shadow. The answer is C.", "C"),
        (COLOURS, '{"choice": "C", "reason": "A is too dark"}', "C"),
        (COLOURS, "I cannot tell whether it is red.", None),
        (COLOURS, "Vitamin C is in it.", None),
        (["yes", "no"], "No, it is smaller.", "B"),
        (["yes", "no"], "There is no doubt that it is.", None),
    ],
)
def test_choices(choices, reply, expected):
    assert parse("choice", reply, choices) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It is [[green]]. [[green]]", "green"),
        ("[[rows[1]]]", "rows[1]"),
        ("<answer>a cup</answer>", "a cup"),
        ("<answer>It is a [[cup]].</answer>", "cup"),
        (r"\boxed{\text{a cup}}", "a cup"),
        ("It holds coffee.\n**Answer:** a cup", "a cup"),
        ('{"answer": "a cup"}', "a cup"),
        ('{"title": "a cup"}', '{"title": "a cup"}'),
        ("[[B-]]", "B-"),
    ],
)
def test_texts(reply, expected):
    assert parse("text", reply) == expected


@pytest.mark.parametrize(
    ("of", "reply", "expected"),
    [
        ("number", "[[$2,400, $75]]", [2400, 75]),
        ("number", "[[1,2,3]]", [1, 2, 3]),
        ("number", "[[100,200]]", [100, 200]),
        ("number", "[[-1, .5]]", [-1, 0.5]),
        ("text", "Row #: green star\nRow &: none\nRow @: red heart", ["green star", "red heart"]),
        ("text", "I see [[cat, dog]]. So: [[cat, dog]]", ["cat", "dog"]),
        ("text", "[[cat]], [[cat]]", ["cat", "cat"]),
        ("text", '{"objects": ["cat", "dog"]}', ["cat", "dog"]),
        ("text", '{"objects": []}', []),
        ("text", "[[cat, dog]] or [[cat]]", None),
        ("text", "[[no idea]]", None),
        ("choice", "The answer is A, C and D.", ["A", "C", "D"]),
    ],
)
def test_lists(of, reply, expected):
    assert parse("list", reply, of=of) == expected


MARKERS = [
    "[[_]]",
    r"$\boxed{_}$",
    "<answer>_</answer>",
    '{"answer": "_"}',
    "Final answer: _",
    "**Answer:** _",
]
THOUGHTS = ["", "<think>Is it [[9]]?</think>", "Is it [[9]]?</think>", "<thinking>[[9]]</thinking>\n"]


@given(
    number=st.integers(-(10**9), 10**9),
    grouped=st.booleans(),
    marker=st.sampled_from(MARKERS),
    thought=st.sampled_from(THOUGHTS),
    working=st.sampled_from(["", "Row 1 has 4 and row 2 has 5.\n", "At first I counted 8. "]),
)
def test_a_stated_number_is_read_whatever_surrounds_it(number, grouped, marker, thought, working):
    reply = thought + working + marker.replace("_", f"{number:,}" if grouped else str(number))
    assert parse("integer", reply) == number


@pytest.mark.parametrize("kind", ["text", "yes_no", "choice", "integer", "number", "list", "point", "box"])
def test_thinking_that_never_ends_holds_no_answer(kind):
    assert parse(kind, "<think>Yes. It may be (B), or [[3]]; [[10, 20, 30, 40]]") is None
