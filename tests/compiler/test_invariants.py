"""What holds for every spec on every picture."""

import io
import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

import scaffoldlang as sl
from scaffoldlang.compiler.layout import _fit
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.shapes import Bars, Disc, Text
from tests import strategies
from tests.strategies import blocks, sizes, write
from tests.support import changed, flat, labels, photo

profiles = st.sampled_from(
    [
        None,
        None,
        sl.Profile(size=(336, 336), crops=True, patch=14),
        sl.Profile(size=(512, 512), patch=64),
        sl.Profile(multiple=28, min_pixels=56 * 56, max_pixels=1280 * 28 * 28, patch=28),
    ]
)


def compiled(blocks, image, **options):
    """A spec may fail to fit only if it says what to change, and only where something limits it."""
    try:
        return sl.parse(write(blocks)).compile(image, **options)
    except sl.LayoutError as error:
        size = (image[0] if isinstance(image, list) else image).size
        limited = options.get("profile") or "px" in write(blocks) or "max_side" in blocks["canvas"]
        assert limited or len(blocks) > 2 or max(size) > 12 * min(size) or "jitter" in write(blocks)
        assert error.diagnostics[0].span and (error.diagnostics[0].hint or "margin" in str(error))
        assume(False)


def assert_labels_apart(frame):
    boxes = [anchor.label_box for anchor in frame.anchors if anchor.label_box]
    assert all(Box(0, 0, *frame.size).encloses(box) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def assert_decodes(out):
    for anchor in out.scene.anchors:
        assert out.locate(anchor.label) == [anchor]
        assert anchor.region.grow(1e-6, 1e-6).holds(anchor.point)
        if anchor.label_box:
            assert out.locate(f"I looked around. [[{anchor.label}]]") == [anchor]


@given(blocks, sizes, st.integers(1, 2), profiles)
def test_anchors_are_as_many_as_asked_and_unique(blocks, size, frames, profile):
    out = compiled(blocks, [photo(*size)] * frames, profile=profile)
    assert len(set(labels(out))) == len(labels(out))
    for kind in blocks.keys() - {"canvas", "axes"}:
        asked = blocks[kind].get("count") or blocks[kind]["rows"] * blocks[kind]["cols"]
        assert sum(anchor.mark == kind for anchor in out.scene.anchors) == asked * frames


@given(blocks, sizes, profiles)
def test_labels_lie_inside_and_apart(blocks, size, profile):
    frame = compiled(blocks, photo(*size), profile=profile).scene.frames[0]
    assert_labels_apart(frame)
    assert max(frame.size) <= blocks["canvas"].get("max_side", math.inf) or profile
    assert not profile or profile.fit(frame.size) == frame.size


@given(st.data(), sizes)
def test_labels_of_regions_lie_inside_and_apart(data, size):
    assume(min(size) * 12 > max(size))
    marks = [*data.draw(strategies.regions(size)), {"point": size}]
    assume(max(size) > 1)
    out = sl.load("set_of_mark").compile(photo(*size), marks=marks)
    left_out = {each.number for each in out.scene.left_out}
    assert labels(out) == [str(number) for number in range(1, len(marks) + 1) if number not in left_out]
    assert len(marks) not in left_out
    assert_labels_apart(out.scene.frames[0])
    assert_decodes(out)
    assert out.image.size == out.scene.frames[0].size


looks = st.fixed_dictionaries(
    {},
    optional={
        "labels": st.sampled_from(["letters", "pixel", "none"]),
        "font_size": st.sampled_from(["3px", "40px", "4%"]),
        "placement": st.just("center"),
        "plate": st.just("false"),
        "casing": st.sampled_from(["true", "red"]),
        "color": st.sampled_from(["binary", "blue"]),
        "fill": st.just(0.3),
    },
)


@given(st.data(), sizes, looks, strategies.canvas, st.booleans(), profiles)
def test_regions_are_labelled_where_their_anchors_say_through_zooms(data, size, look, canvas, plain, profile):
    assume(min(size) * 12 > max(size) > 1 and math.prod(size) < 1_500_000)
    stripes = np.indices(size[::-1]).sum(axis=0) % data.draw(st.integers(2, 300)) < 40
    marks = [*data.draw(strategies.regions(size)), {"mask": stripes}, {"point": size}]
    spec = {"marks": look, "canvas": canvas, "zoom": {"steps": 1}}
    out = compiled(spec, flat(*size) if plain else photo(*size), marks=marks, profile=profile)
    while not out.done:
        frame = out.scene.frames[0]
        assert_labels_apart(frame)
        assert_decodes(out)
        texts = [shape for shape in frame.shapes if isinstance(shape, Text) and not shape.spread]
        for anchor, text in zip((each for each in frame.anchors if each.label_box), texts, strict=True):
            assert anchor.label == text.text and anchor.label_box.holds((text.x, text.y))
        assert out.image.size == frame.size
        out = out.next(f"[[{data.draw(st.sampled_from(frame.anchors)).label}]]")


@given(st.integers(2, 9), st.integers(2, 9), st.floats(0.02, 0.4), sizes, st.integers(0, 99))
def test_jitter_keeps_order_and_spread(rows, cols, sigma, size, seed):
    assume(min(size) * 12 > max(size))
    spec = sl.parse(f"dots {{ rows: {rows}, cols: {cols}, jitter: {sigma} }}")
    frame = spec.compile(photo(*size), seed=seed).scene.frames[0]
    points = np.array([frame.transform.point(anchor.point) for anchor in frame.anchors]).reshape(
        rows, cols, 2
    )
    assert (np.diff(points[..., 0], axis=1) > 0).all() and (np.diff(points[..., 1], axis=0) > 0).all()
    step = np.array(frame.size) / (cols + 1, rows + 1)
    homes = np.floor(np.dstack(np.meshgrid(range(1, cols + 1), range(1, rows + 1))) * step + 1e-9)
    spread = np.sqrt((((points - homes) / step) ** 2).mean(axis=(0, 1)))
    assert spread == pytest.approx([sigma, sigma], rel=0.15)
    assert_labels_apart(frame)


@given(blocks, sizes, st.integers(1, 2), profiles)
def test_a_label_decodes_to_its_anchor(blocks, size, frames, profile):
    assert_decodes(compiled(blocks, [photo(*size)] * frames, profile=profile))


@given(strategies.one_mark, strategies.canvas, sizes, st.sampled_from(["regrid", "overlay"]), st.data())
def test_a_label_points_at_the_same_pixels_through_rotation_and_zooms(marks, canvas, size, show, data):
    assume(min(size) >= 200 and "none" not in write(marks))
    # Red and green spell out each pixel's place in the upright picture.
    x, y = np.meshgrid(*((np.arange(side) + 0.5) * 255 / side for side in size))
    upright = Image.fromarray(np.dstack([x, y, 0 * x]).round().astype(np.uint8))
    stored = upright.transpose(Image.Transpose.ROTATE_90)
    stored.getexif()[0x0112] = 6
    out = compiled({**marks, "canvas": canvas, "zoom": {"steps": 2, "show": show}}, stored)
    while not out.done:
        frame = out.scene.frames[0]
        assert_labels_apart(frame)
        assert_decodes(out)
        for anchor in frame.anchors:
            at = Box(*frame.view).grow(-0.5, -0.5).nearest(frame.transform.point(anchor.point))
            red, green, _ = frame.prepared.image.getpixel((int(at[0]), int(at[1])))
            pixel = 255 / (np.array(size) * frame.transform[:2])  # the levels that one canvas pixel spans
            assert (np.abs((red, green) - np.array(anchor.point) * 255 / size) <= 2 + pixel).all()
        out = out.next(f"[[{data.draw(st.sampled_from(frame.anchors)).label}]]")
    assert out.result.status == "ok" or "does not fit" in out.result.detail


@given(blocks, sizes, profiles)
def test_regions_tile_the_picture(blocks, size, profile):
    anchors = compiled(blocks, photo(*size), profile=profile).scene.anchors
    for kind in blocks.keys() - {"canvas", "axes"}:
        regions = [anchor.region for anchor in anchors if anchor.mark == kind]
        assert Box.union(regions) == pytest.approx((0, 0, *size), abs=1e-6)
        assert sum(region.width * region.height for region in regions) == pytest.approx(math.prod(size))
        assert not any(a.grow(-1e-6, -1e-6).overlaps(b) for a, b in combinations(regions, 2))


@given(blocks, sizes)
def test_only_marks_change_pixels_and_always_alike(blocks, size):
    out = compiled(blocks, photo(*size), seed=3)
    frame = out.scene.frames[0]
    allowed = np.zeros(frame.size[::-1], bool)
    boxes = [anchor.label_box for anchor in frame.anchors if anchor.label_box]
    for shape in frame.shapes:
        if isinstance(shape, Bars):
            boxes += shape.boxes
        elif isinstance(shape, Disc):
            boxes.append(
                Box(shape.x, shape.y, shape.x + 1, shape.y + 1).grow(shape.radius + 1, shape.radius + 1)
            )
    for box in boxes:
        x0, y0, x1, y1 = box.clip(Box(0, 0, *frame.size)).pixels()
        allowed[y0:y1, x0:x1] = True
    assert not (changed(frame.prepared.image, out.image) & ~allowed).any()
    _fit.cache_clear()
    assert compiled(blocks, photo(*size), seed=3).encode("png") == out.encode("png")


def test_a_layout_without_resizing_keeps_the_source_pixels():
    out = sl.parse("rows { gutter: true }, canvas { margin: 9px }").compile(photo())
    frame = out.scene.frames[0]
    assert frame.prepared.image.crop(frame.view).tobytes() == photo().tobytes()
    assert all(anchor.label_box.x1 <= frame.view.x0 for anchor in frame.anchors)


def assert_svg_matches(out):
    try:
        import cairosvg
    except OSError:
        pytest.skip("needs the system's cairo")
    svg, base = out.svg(), out.scene.frames[0].prepared.image
    assert "font" not in svg.partition("base64")[0] and "<text" not in svg
    drawn = Image.open(io.BytesIO(cairosvg.svg2png(bytestring=out.svg(photo=False).encode()))).convert("RGBA")
    vector = Image.alpha_composite(base.convert("RGBA"), drawn).convert("RGB")
    for one, other in pairwise([vector, out.image, vector]):
        ink = np.abs(np.asarray(one).astype(int) - np.asarray(base)).max(axis=2) > 64
        near = Image.fromarray(changed(base, other).astype(np.uint8)).filter(ImageFilter.MaxFilter(3))
        assert not (ink & (np.asarray(near) == 0)).any()


@settings(max_examples=max(25, settings().max_examples // 4))
@given(blocks, sizes)
def test_svg_has_the_geometry_of_the_raster(blocks, size):
    assume(math.prod(size) < 1_500_000 and min(size) * 12 > max(size))
    assert_svg_matches(compiled(blocks, flat(*size, "#708090")))


def test_svg_of_regions_has_the_geometry_of_the_raster():
    image = flat(400, 300, "#708090")
    ImageDraw.Draw(image).ellipse((200, 100, 300, 200), "navy")
    marks = [
        {"box": [20, 30, 150, 200]},
        {"polygon": [[210, 40], [390, 90], [260, 280]]},
        {"point": [399, 0]},
    ]
    assert_svg_matches(sl.parse("marks { fill: 0.5, line_width: 3px }").compile(image, marks=marks))
