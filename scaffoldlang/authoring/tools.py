"""The tools of `scaffoldc mcp`. An agent reads their docstrings and the descriptions of their arguments.

No call depends on an earlier one: the same arguments give the same marks.
"""

import json
from dataclasses import dataclass, replace
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from mcp.types import ImageContent, TextContent
from pydantic import Field

from scaffoldlang.authoring.crop import crop_to_box
from scaffoldlang.authoring.folders import AllowedFolders
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import tidy
from scaffoldlang.core.picture import Unread
from scaffoldlang.language.loading import preset_summaries
from scaffoldlang.marks.regions import Region, read_regions

ImageArgument = Annotated[
    str, Field(description="The path of a picture, or of a page, as in report.pdf#page=3.")
]
SpecArgument = Annotated[
    str,
    Field(
        description="A preset's name (see list_presets), the path of a .scaf file, or a spec's text, "
        "such as `grid { rows: 6, cols: 8, labels: chess }`."
    ),
]
QuestionArgument = Annotated[str, Field(description="The question to put into the prompt.")]
MarksArgument = Annotated[
    list[dict[str, Any] | list[float]] | str | None,
    Field(
        description="The regions that a spec such as set_of_mark labels: a list such as "
        '[{"box": [x0, y0, x1, y1], "id": "save", "text": "Save"}], DOM rectangles, '
        "or the path of a JSON, COCO or YOLO file."
    ),
]
MarksScaleArgument = Annotated[
    float, Field(description="Picture pixels to one unit of `marks`, such as a page's devicePixelRatio.")
]
SettingsArgument = Annotated[
    dict[str, Any] | None,
    Field(description='Changes to the spec, such as {"grid.rows": 4, "canvas.max_side": 1568}.'),
]
SeedArgument = Annotated[int, Field(description="Decides all that is random in the spec.")]
WindowArgument = Annotated[
    list[float] | None,
    Field(description="If the labels are those of a crop, the `window` that zoom gave with that crop."),
]
Content = list[TextContent | ImageContent]


@dataclass(frozen=True)
class MarkingTools:
    """`options` are the operator's: the model's profile, and where regions come from if a call has none."""

    folders: AllowedFolders
    options: CompileOptions

    def mark(
        self,
        image: ImageArgument,
        spec: SpecArgument,
        question: QuestionArgument = "",
        marks: MarksArgument = None,
        marks_scale: MarksScaleArgument = 1,
        settings: SettingsArgument = None,
        seed: SeedArgument = 0,
        list_labels: Annotated[bool, Field(description="Also list each label's place, as JSON.")] = False,
    ) -> Content:
        """Draws labelled marks on a picture: a grid, dots, or a number on each region.

        Gives the marked picture and a prompt that explains the marks. Choose a label by looking, then give it
        to `locate` for its pixels, or to `zoom` for a closer look.
        """
        out = self._compile(image, self._variant(spec, settings), question, marks, marks_scale, seed)
        return _content(
            out, {"labels": [each.to_json() for each in out.scene.anchors]} if list_labels else {}
        )

    def locate(
        self,
        image: ImageArgument,
        spec: SpecArgument,
        text: Annotated[str, Field(description="A label such as C2, or a whole reply that names labels.")],
        question: QuestionArgument = "",
        marks: MarksArgument = None,
        marks_scale: MarksScaleArgument = 1,
        settings: SettingsArgument = None,
        seed: SeedArgument = 0,
        window: WindowArgument = None,
    ) -> dict[str, Any]:
        """Turns the labels in a text into pixels of the original picture, with the origin at the top left.

        Give the same arguments as to `mark`; after `zoom`, also give its `window`. Each of the `matches` has
        a `point` [x, y] and a `region` [x0, y0, x1, y1]. There are none if the text names no label. If the
        spec asks for a form of answer, `status` and `answer` tell what the text comes to.
        """
        variant = self._variant(spec, settings)
        out = self._compile(image, variant, question, marks, marks_scale, seed)
        out = out if window is None else crop_to_box(out, window)
        found: dict[str, Any] = {"matches": [match.to_json() for match in out.locate(text)]}
        if variant.settings.answer and (following := out.next(text)).done:
            result = following.result.to_json()
            found |= {key: result[key] for key in ("status", "answer", "detail")}
        return found

    def zoom(
        self,
        image: ImageArgument,
        spec: SpecArgument,
        text: Annotated[str | None, Field(description="The label or labels to zoom in on.")] = None,
        box: Annotated[
            list[float] | None, Field(description="Or a box [x0, y0, x1, y1] in pixels of the original.")
        ] = None,
        radius: Annotated[
            float | None, Field(ge=0, le=100, description="How many cells the crop reaches from a label.")
        ] = None,
        question: QuestionArgument = "",
        marks: MarksArgument = None,
        marks_scale: MarksScaleArgument = 1,
        settings: SettingsArgument = None,
        seed: SeedArgument = 0,
        window: WindowArgument = None,
    ) -> Content:
        """Gives an enlarged crop round a label or a box, with marks of its own, a prompt and its `window`.

        Give the same arguments as to `mark`. To use a label of the crop, pass that `window` to `locate`, or
        to `zoom` again.
        """
        if (text is None) == (box is None):
            raise InputError("give either `text`, with the label to zoom in on, or `box`")
        out = self._compile(image, self._variant(spec, settings), question, marks, marks_scale, seed)
        if box is None:
            places = (out if window is None else crop_to_box(out, window)).locate(text or "")
            if not places:
                raise InputError("`text` names no label on this picture")
            out = out.cropped(places, radius)
        else:
            out = crop_to_box(out, box)
        note = "Pass this `window` to locate or zoom along with any label of this crop."
        return _content(out, {"window": tidy(out.scene.frames[0].window), "note": note})

    def list_presets(self) -> dict[str, str]:
        """Gives the names that `spec` takes, each with what it draws."""
        return preset_summaries()

    def _variant(self, spec: str, settings: dict[str, Any] | None) -> Spec:
        space = self.folders.spec(spec)
        space = space.set(settings) if settings else space
        if (count := space.variant_count) > 1:
            example = json.dumps(space.variant_at(0).variant)
            raise InputError(f"the spec has {count:,} variants; choose one with `settings`, as in {example}")
        return space.variant_at(0)

    def _compile(
        self, image: str, variant: Spec, question: str, marks: MarksArgument, marks_scale: float, seed: int
    ) -> Compiled:
        path = self.folders.picture(image)
        if marks and not variant.settings.labels_regions:
            raise InputError("the spec has no `marks` block to label these regions; use set_of_mark")
        regions: tuple[Region, ...] | None
        if isinstance(marks, str):
            regions = self.folders.regions(marks, marks_scale, path)
        else:
            regions = None if marks is None else read_regions(marks, scale=marks_scale)
        options = replace(self.options, question=question, seed=seed, marks=regions)
        out = options.compile(variant, [Unread(path)])
        if out.waiting > 1:
            raise InputError(
                f"the spec cuts the picture into {out.waiting} requests, and a tool gives one; "
                "take a spec without `tiles` or a scored zoom, and use the tool `zoom` for parts"
            )
        return out


def _content(out: Compiled, facts: dict[str, Any]) -> Content:
    """The pictures as they are sent to any model, the prompt, and then JSON about the frame."""
    frame = out.scene.frames[0]
    facts = {key: value for key, value in frame.to_json().items() if key != "anchors"} | facts
    texts = filter(None, [out.prompt, json.dumps(facts, ensure_ascii=False)])
    pictures = [picture for message in out.request for picture in message.pictures]
    files = (Image(data=each.encoded("auto"), format=each.wire_format("auto")) for each in pictures)
    return [*(file.to_image_content() for file in files), *(TextContent(text=text) for text in texts)]
