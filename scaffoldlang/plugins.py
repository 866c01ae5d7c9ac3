"""The types that another package needs to add a mark, a task, a backend or a region provider.

Each is registered by an entry point, in the group `scaffoldlang.marks`, `scaffoldlang.tasks`,
`scaffoldlang.backends` or `scaffoldlang.regions`. docs/plugins.md has examples.
"""

from scaffoldlang.backends.base import Backend, TransientError
from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.length import Length
from scaffoldlang.core.message import Message, Reply, Request, Usage, to_openai
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.settings import Color, Count, Gap, Share, Stroke, Switch
from scaffoldlang.core.shapes import Area, Bars, Disc, Line, Shape
from scaffoldlang.evaluation.data.cells import RowError
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.evaluation.tasks.metrics import ratio
from scaffoldlang.marks.base import Drawing, Mark, Tag
from scaffoldlang.marks.ink import Backdrop, Ink
from scaffoldlang.marks.labels import Site
from scaffoldlang.marks.surface import Crowded, Surface, Unfit, spot
from scaffoldlang.regions.provider import Provider

__all__ = [
    "Answer",
    "Area",
    "Backdrop",
    "Backend",
    "Bars",
    "Box",
    "Color",
    "Count",
    "Counts",
    "Crowded",
    "Disc",
    "Drawing",
    "Gap",
    "Grade",
    "Ink",
    "Item",
    "Length",
    "Line",
    "Mark",
    "Message",
    "Picture",
    "Profile",
    "Provider",
    "Reply",
    "Request",
    "Response",
    "Row",
    "RowError",
    "Shape",
    "Share",
    "Site",
    "Stroke",
    "Surface",
    "Switch",
    "Tag",
    "Task",
    "TransientError",
    "Unfit",
    "Usage",
    "ratio",
    "spot",
    "to_openai",
]
