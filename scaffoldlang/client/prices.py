"""Looking up what a model costs."""

from contextlib import suppress

from scaffoldlang.backends.base import Backend
from scaffoldlang.core.price import Price

_TOKENS = 1000
"""Few enough to stay below the tiers that long prompts pay."""


def price_of(backend: Backend) -> Price | None:
    """The user's own price, or else the list price that genai-prices has for a served model's name."""
    if backend.price is not None:
        return backend.price
    identity = backend.identity or {}
    if not {"model", "endpoint"} <= identity.keys():
        return None
    from genai_prices import Usage, calc_price

    usages = (
        Usage(input_tokens=_TOKENS),
        Usage(output_tokens=_TOKENS),
        Usage(input_tokens=_TOKENS, cache_read_tokens=_TOKENS),
    )
    # Behind a gateway of the user's own, the name alone tells whose model it is.
    for url in (identity["endpoint"], *[None] * backend.self_hosted):
        with suppress(LookupError):
            totals = (
                calc_price(usage, identity["model"], provider_api_url=url).total_price for usage in usages
            )
            return Price(*(float(total * 1_000_000 / _TOKENS) for total in totals))
    return None
