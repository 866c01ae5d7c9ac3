"""Each model is asked, and read, in the coordinates that it was trained in."""

import pytest

import scaffoldlang as sl
from scaffoldlang.backends.profiles import known_profile, read_profile, with_convention
from scaffoldlang.core.geometry import Box
from tests.reading.pointers import POINTERS, target_on
from tests.support import flat

POINT = sl.parse("answer { type: point }")
SIZES = [(48, 36), (640, 480), (390, 844), (1920, 1080), (3840, 2160)]
each_model = pytest.mark.parametrize("pointer", POINTERS, ids=lambda pointer: pointer.name)


def assert_hits(point, size, box):
    assert point == pytest.approx(Box(*box).center, abs=1 + max(size) / 500)


@each_model
def test_a_live_model_hits_its_target(pointer):
    model = sl.model(pointer.__call__, profile=pointer.profile)
    for size in SIZES:
        image, box = target_on(size)
        assert_hits(sl.ask(POINT, image, "Where is the box?", model=model).answer, size, box)


@each_model
def test_a_saved_reply_hits_its_target(pointer):
    for size in SIZES:
        image, box = target_on(size)
        point = sl.Answer(type="point").parse(pointer.reply(image), size=size, profile=pointer.profile)
        assert_hits(point, size, box)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("screens"), []
    for size in (SIZES[0], SIZES[2], SIZES[-1]):
        image, box = target_on(size)
        image.save(path := folder / f"{size[0]}.png")
        rows.append({"image": str(path), "question": "Where is the box?", "answer": box})
    return rows


@pytest.mark.parametrize("pointer", [POINTERS[at] for at in (0, 2, 10, 12, 14, 15)], ids=lambda p: p.name)
def test_a_run_counts_the_hits(pointer, rows, tmp_path):
    model = sl.model(pointer.__call__, profile=pointer.profile)
    results = sl.run("plain", rows, model, tmp_path / "run", answer_type="point")
    assert (results.arms[0].n, results.arms[0].value) == (3, 1)


@each_model
def test_a_zoom_is_steered_in_the_models_own_coordinates(pointer):
    image, box = target_on((1280, 720))
    out = sl.parse("answer { type: point }, zoom {}").compile(image, profile=pointer.profile)
    while not out.done:
        out = out.next(pointer(out.messages))
    assert_hits(out.result.answer, (1280, 720), box)


def compiled(model=None, keys="", size=(1920, 1080), marks=""):
    spec = sl.parse(f"{marks}\nanswer {{ type: point\n{keys} }}")
    return spec.compile(flat(*size), "Where?", profile=model and known_profile(model))


@pytest.mark.parametrize(
    ("model", "keys", "asked", "size"),
    [
        (None, "", "(x, y), in pixels", "1920 x 1080"),
        ("gpt-5.4", "", "(x, y), in pixels", "1920 x 1080"),
        ("qwen3-vl", "coordinates: pixels", "(x, y), in pixels", "1920 x 1088"),
        (None, "coordinates: percent", "(x, y), as percentages", "1920 x 1080"),
        ("claude-sonnet-4-5", "", "(x, y), in pixels", None),
        ("qwen3-vl", "", "(x, y), scaled from 0 to 1000", None),
        ("gemini", "", "(y, x), scaled from 0 to 1000", None),
        ("gemini", "order: xy", "(x, y), scaled from 0 to 1000", None),
        ("molmo", "", "(x, y), as percentages", None),
    ],
)
def test_the_prompt_states_the_size_unless_the_convention_is_known(model, keys, asked, size):
    prompt = compiled(model, keys).prompt
    assert asked in prompt
    assert f"The image is {size} pixels." in prompt if size else "The image is" not in prompt


def test_labels_are_asked_for_whatever_the_convention():
    out = compiled("gemini", marks="grid {}")
    assert "label of the cell" in out.prompt and "The image is" not in out.prompt
    assert out.next("[[A1]]").result.answer == [240, 135]


def test_axes_show_the_convention_that_is_asked_for():
    out = compiled("qwen3-vl", marks="axes { gutter: false }")
    assert "x=1000" in [anchor.label for anchor in out.scene.anchors]
    assert out.next("[[500, 500]]").result.answer == [960, 540]


@pytest.mark.parametrize(
    "reply",
    [
        '{"point_2d": [750, 750]}',
        "<|box_start|>(700,700),(800,800)<|box_end|>",
        '<point x="75" y="75">',
        "In normalized coordinates it is [[750, 750]].",
        "[[0.75, 0.75]]",
    ],
)
def test_a_scale_in_doubt_is_not_ok_and_is_not_asked_again(reply):
    result = POINT.compile(flat(1920, 1080), follow_up=True).next(reply).result
    assert result.status == "unparsed" and "in doubt" in result.detail


@pytest.mark.parametrize(
    ("model", "keys", "reply"),
    [
        (None, "", '<point x="75.0" y="25.0" alt="it">it</point>'),
        (None, "", '{"box_2d": [200, 700, 300, 800]}'),
        (None, "", '{"point_2d": [1440, 270]}'),
        (None, "coordinates: percent", "[[75, 25]]"),
        ("qwen3-vl", "coordinates: pixels", '{"point_2d": [750, 250]}'),
        ("gemini", "", '{"x": 750, "y": 250}'),
    ],
)
def test_a_notation_that_shows_its_scale_is_read_in_it(model, keys, reply):
    assert compiled(model, keys).next(reply).result.answer == pytest.approx([1440, 270])


def test_several_points_in_one_tag():
    tag = '<points x1="10.0" y1="20.0" x2="50.0" y2="80.0" alt="cups">cups</points>'
    answer = sl.Answer(type="list", of="point")
    assert answer.parse(tag, size=(200, 100), profile=known_profile("molmo")) == [[20, 20], [100, 80]]
    assert sl.Answer(type="point").parse(tag, size=(200, 100), profile=known_profile("molmo")) is None


def test_without_a_size_only_pixels_can_be_read():
    assert sl.Answer(type="box").parse('{"bbox_2d": [1, 2, 3000, 4000]}') == [1, 2, 3000, 4000]
    assert sl.Answer(type="point").parse('<point x="75.0" y="25.0">') is None
    with pytest.raises(sl.InputError, match="size"):
        sl.Answer(type="point").parse("[[1, 2]]", profile=known_profile("gemini"))


@pytest.mark.parametrize(
    ("name", "model_type", "coordinates"),
    [
        ("checkpoint-500", "qwen2_vl", "thousand"),
        ("checkpoint-500", "qwen2_5_vl", "pixels"),
        ("checkpoint-500", "qwen3_vl_moe", "thousand"),
        ("checkpoint-500", "qwen3_5", "thousand"),
        ("checkpoint-500", "glm4v", "thousand"),
        ("checkpoint-500", "internvl", "thousand"),
        ("checkpoint-500", "molmo", "percent"),
        ("Aguvis-7B", "qwen2_vl", "unit"),
        ("SmolVLM", "idefics3", None),
    ],
)
def test_a_checkpoints_convention_goes_by_its_name_and_then_its_type(name, model_type, coordinates):
    assert with_convention(sl.Profile(), name, model_type).coordinates == coordinates


def test_a_profile_of_ones_own_holds_a_convention():
    profile = read_profile({"coordinates": "thousand", "order": "yx"})
    assert profile == known_profile("gemini") and not profile.resizes
    with pytest.raises(sl.InputError, match="percent"):
        read_profile({"coordinates": "permille"})


def test_axes_show_per_cent_to_a_model_that_points_so():
    spec = sl.parse("axes { gutter: false, count: 4 }, answer { type: point }")
    out = spec.compile(flat(800, 400), "Where?", profile=known_profile("molmo"))
    assert "in per cent" in out.prompt
    assert {anchor.label: anchor.point[0] for anchor in out.scene.anchors}["x=50"] == 400
    assert out.next("[[50, 25]]").result.answer == [400, 100]
