"""What a call cost, where its trace doesn't say."""

from datetime import datetime
from functools import lru_cache

lazy import genai_prices
lazy from genai_prices.types import PriceCalculation

from simlab.logs.traces.record import ModelCall
from simlab.scenario.prices import DEFAULT_DATE


def listing_of(call: ModelCall) -> PriceCalculation | None:
    return _listing(call.served_by or call.model) or _listing(call.model)


def cost_of(call: ModelCall) -> float | None:
    if call.cost is not None:
        return call.cost
    if call.tokens is None:
        return 0.0 if call.error else None
    if (listing := listing_of(call)) is None:
        return None
    tokens = call.tokens
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.written,
        cache_write_1h_tokens=min(tokens.written, tokens.written_for_an_hour) or None,
    )
    return float(listing.model_price.calc_price(usage)["total_price"])


def total(costs: list[float | None]) -> float | None:
    """Unknown if any is: a sum of the rest would pass for the whole."""
    return None if None in costs else sum(filter(None, costs), 0.0)


@lru_cache(maxsize=1024)
def _listing(model: str) -> PriceCalculation | None:
    """In `provider/model`, only that provider's price will do: `ollama/...` is not billed."""
    provider, _, name = model.removeprefix("models/").partition("/")
    noon = datetime.fromisoformat(f"{DEFAULT_DATE}T12:00Z")
    for candidate in (name, name.rpartition("/")[2]) if name else (provider,):
        try:
            found = genai_prices.calc_price(
                genai_prices.Usage(),
                candidate,
                provider_id=provider if name else None,
                genai_request_timestamp=noon,
            )
        except LookupError:
            continue
        if getattr(found.model_price, "output_mtok", None) is not None:
            return found
    return None
