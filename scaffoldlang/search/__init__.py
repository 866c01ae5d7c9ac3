"""Finding the best variant of a space within a budget of calls: `sl.search(space, data, model, budget, out)`.

`lineup`, `belief`, `race` and `split` are the algorithm, and know only numbers. `entrants`, `screen`, `track`
and `contest` give it specs, items and a model. `folder` keeps it on disk, and `run` joins them all.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


class _Package(ModuleType):
    """`sl.search` names both this package and the function in `run`, so the package can be called."""

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        from scaffoldlang.search.run import search

        return search

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)


sys.modules[__name__].__class__ = _Package
