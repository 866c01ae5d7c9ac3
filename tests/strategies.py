"""Generated specs and image sizes."""

from hypothesis import strategies as st

sizes = st.one_of(
    st.sampled_from([(32, 32), (96, 64), (224, 224), (640, 480), (1170, 2532), (4000, 500), (6000, 300)]),
    st.tuples(st.integers(1, 1200), st.integers(1, 1200)),
)
schemes = st.sampled_from(["cartesian", "letters", "numbers", "pixel", "chess", "symbols", "none"])
switches = st.sampled_from(["true", "false"])
style = {
    "font_size": st.sampled_from(["auto", "2.5%", "6%", "14px"]),
    "color": st.sampled_from(["auto", "binary", "complementary", "#ff00ff", "white"]),
    "casing": st.sampled_from(["false", "true", "2px", "yellow"]),
    "plate": st.sampled_from(["auto", "true", "false"]),
}
lines = {
    "lines": switches,
    "line_width": st.sampled_from(["auto", "1px", "3px", "0.5%"]),
    "opacity": st.sampled_from([1, 0.5]),
}
counts = st.integers(1, 9)


def block(required, optional):
    return st.fixed_dictionaries(required, optional=optional)


def bands(sides, labels):
    optional = {"side": st.sampled_from(sides), "gutter": switches, **style, **lines}
    return block({"count": counts, "labels": labels}, optional)


def mark(kind, labels=schemes):
    lattice = {"rows": counts, "cols": counts, "labels": labels}
    return {
        "dots": block(lattice, {"jitter": st.sampled_from([0.05, 0.25, 0.4]), **style}),
        "grid": block(lattice, {"position": st.sampled_from(["corner", "center"]), **style, **lines}),
        "rows": bands(["left", "right"], labels),
        "columns": bands(["top", "bottom"], labels),
    }[kind]


canvas = block(
    {},
    {
        "max_side": st.sampled_from([512, 1024]),
        "min_side": st.sampled_from([64, 300]),
        "margin": st.sampled_from(["7px", "3%"]),
        "background": st.sampled_from(["black", "#336699"]),
    },
)
one_mark = st.sampled_from(["dots", "grid", "rows", "columns"]).flatmap(
    lambda kind: block({kind: mark(kind)}, {})
)
several_marks = block(
    {},
    {
        "dots": mark("dots", st.just("cartesian")),
        "grid": mark("grid", st.just("chess")),
        "rows": mark("rows", st.sampled_from(["letters", "symbols"])),
        "columns": mark("columns", st.just("numbers")),
        "axes": block({}, {"gutter": switches, "count": st.integers(2, 10), **style, **lines}),
    },
)
blocks = st.builds(lambda marks, canvas: {**marks, "canvas": canvas}, one_mark | several_marks, canvas)


def write(blocks):
    return "".join(
        f"{kind} {{ {', '.join(f'{key}: {value}' for key, value in keys.items())} }}\n"
        for kind, keys in blocks.items()
    )


@st.composite
def regions(draw, size):
    """Boxes, points and triangles on a picture of `size`."""
    point = st.tuples(st.floats(0, size[0]), st.floats(0, size[1]))
    box = st.tuples(point, point).map(
        lambda ends: [*map(min, zip(*ends, strict=True)), *map(max, zip(*ends, strict=True))]
    )
    shapes = (
        block({"box": box}, {})
        | block({"point": point}, {})
        | block({"polygon": st.tuples(point, point, point)}, {})
    )
    return draw(st.lists(shapes, max_size=12))
