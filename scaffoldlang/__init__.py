"""A language for visual scaffolds: one source gives the overlay, the prompt and the decoder.

Each name below is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from scaffoldlang.core.version import __version__ as __version__

if TYPE_CHECKING:
    from scaffoldlang.api.ask import ask as ask
    from scaffoldlang.api.ask import ask_async as ask_async
    from scaffoldlang.api.probe import probe as probe
    from scaffoldlang.api.rescore import rescore as rescore
    from scaffoldlang.api.run import run as run
    from scaffoldlang.api.score import score as score
    from scaffoldlang.api.search import search as search
    from scaffoldlang.backends.base import Backend as Backend
    from scaffoldlang.backends.base import TransientError as TransientError
    from scaffoldlang.backends.registry import model as model
    from scaffoldlang.compiler.answers import Answer as Answer
    from scaffoldlang.compiler.compiled import Compiled as Compiled
    from scaffoldlang.compiler.result import Result as Result
    from scaffoldlang.compiler.spec import Spec as Spec
    from scaffoldlang.compiler.spec import load as load
    from scaffoldlang.compiler.spec import parse as parse
    from scaffoldlang.core.errors import InputError as InputError
    from scaffoldlang.core.errors import LayoutError as LayoutError
    from scaffoldlang.core.errors import PictureError as PictureError
    from scaffoldlang.core.errors import ScaffoldError as ScaffoldError
    from scaffoldlang.core.errors import SpecError as SpecError
    from scaffoldlang.core.message import Message as Message
    from scaffoldlang.core.message import Reply as Reply
    from scaffoldlang.core.message import Request as Request
    from scaffoldlang.core.message import Usage as Usage
    from scaffoldlang.core.profile import Profile as Profile
    from scaffoldlang.core.scene import Anchor as Anchor
    from scaffoldlang.evaluation.data.options import DataOptions as DataOptions
    from scaffoldlang.evaluation.data.row import Row as Row
    from scaffoldlang.evaluation.item import Item as Item
    from scaffoldlang.evaluation.item import Response as Response
    from scaffoldlang.evaluation.synth import synth as synth
    from scaffoldlang.evaluation.tasks.base import Task as Task
    from scaffoldlang.marks.base import Mark as Mark
    from scaffoldlang.marks.regions import Region as Region
    from scaffoldlang.marks.regions import load_regions as load_regions
    from scaffoldlang.marks.regions import read_regions as read_regions
    from scaffoldlang.regions.finder import RegionFinder as RegionFinder
    from scaffoldlang.regions.page import page_regions as page_regions
    from scaffoldlang.report.search import SearchReport as SearchReport
    from scaffoldlang.report.views import MatrixReport as MatrixReport
    from scaffoldlang.report.views import RunReport as RunReport
    from scaffoldlang.strategies.fallback import Fallback as Fallback
    from scaffoldlang.strategies.fallback import fallback as fallback
    from scaffoldlang.strategies.vote import Vote as Vote
    from scaffoldlang.strategies.vote import vote as vote
else:
    _MODULES = {
        "api.ask": ["ask", "ask_async"],
        "api.probe": ["probe"],
        "api.rescore": ["rescore"],
        "api.run": ["run"],
        "api.score": ["score"],
        "api.search": ["search"],
        "backends.base": ["Backend", "TransientError"],
        "backends.registry": ["model"],
        "compiler.answers": ["Answer"],
        "compiler.compiled": ["Compiled"],
        "compiler.result": ["Result"],
        "compiler.spec": ["Spec", "load", "parse"],
        "core.errors": ["InputError", "LayoutError", "PictureError", "ScaffoldError", "SpecError"],
        "core.message": ["Message", "Reply", "Request", "Usage"],
        "core.profile": ["Profile"],
        "core.scene": ["Anchor"],
        "evaluation.data.row": ["Row"],
        "evaluation.item": ["Item", "Response"],
        "evaluation.synth": ["synth"],
        "evaluation.tasks.base": ["Task"],
        "marks.base": ["Mark"],
        "marks.regions": ["Region", "load_regions", "read_regions"],
        "regions.finder": ["RegionFinder"],
        "report.search": ["SearchReport"],
        "regions.page": ["page_regions"],
        "report.views": ["MatrixReport", "RunReport"],
        "evaluation.data.options": ["DataOptions"],
        "strategies.fallback": ["Fallback", "fallback"],
        "strategies.vote": ["Vote", "vote"],
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
