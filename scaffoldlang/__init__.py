"""A language for visual scaffolds: one source gives the overlay, the prompt and the decoder.

Each name below is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from scaffoldlang.core.version import __version__ as __version__

if TYPE_CHECKING:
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
    from scaffoldlang.core.message import Reply as Reply
    from scaffoldlang.core.profile import Profile as Profile
    from scaffoldlang.core.scene import Anchor as Anchor
    from scaffoldlang.evaluation.score import score as score
    from scaffoldlang.evaluation.synth import synth as synth
    from scaffoldlang.experiment.rescore import rescore as rescore
    from scaffoldlang.experiment.run import run as run
    from scaffoldlang.probes.run import probe as probe
    from scaffoldlang.search.run import search as search
    from scaffoldlang.strategies.ask import ask as ask
    from scaffoldlang.strategies.ask import ask_async as ask_async
    from scaffoldlang.strategies.vote import vote as vote
else:
    _MODULES = {
        "backends.base": ["TransientError"],
        "backends.registry": ["model"],
        "compiler.answers": ["Answer"],
        "compiler.compiled": ["Compiled"],
        "compiler.result": ["Result"],
        "compiler.spec": ["Spec", "load", "parse"],
        "strategies.ask": ["ask", "ask_async"],
        "strategies.vote": ["vote"],
        "core.errors": ["InputError", "LayoutError", "PictureError", "ScaffoldError", "SpecError"],
        "core.message": ["Reply"],
        "core.profile": ["Profile"],
        "core.scene": ["Anchor"],
        "evaluation.score": ["score"],
        "evaluation.synth": ["synth"],
        "experiment.rescore": ["rescore"],
        "experiment.run": ["run"],
        "probes.run": ["probe"],
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names}
    __all__ = sorted([*_HOMES, "search"])

    def __getattr__(name: str) -> object:
        if name == "search":  # a package that can be called
            return import_module(f"{__name__}.search")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
