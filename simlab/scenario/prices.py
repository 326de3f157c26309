"""Prices from genai-prices, at a fixed date."""

from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

lazy import genai_prices  # Takes half a second.

from simlab.scenario.document import Data
from simlab.scenario.errors import KeyPath, SettingError, show

DEFAULT_DATE = "2027-01-01"
_THEIR_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


def with_prices(data: Data) -> Data:
    """Write the rates in, so that a saved scenario doesn't depend on the price data."""
    models = data.get("models")
    if not isinstance(models, dict):
        return data
    priced = dict(models)
    for name, model in models.items():
        price = model.get("price") if isinstance(model, dict) else None
        if isinstance(price, str):
            price = {"lookup": price}
        if isinstance(price, dict) and "lookup" in price:
            priced[name] = model | {"price": _resolve(dict(price), ("models", name, "price"))}
    return data | {"models": priced}


def base_rates(model: str) -> Data | None:
    """Without the rates for large requests. None for an unknown model."""
    try:
        found = _look_up(model, None, date.fromisoformat(DEFAULT_DATE))
    except LookupError:
        return None
    return {key: rate for key, rate in found.items() if key not in ("long_context", "cache_write")}


def _resolve(price: Data, path: KeyPath) -> Data:
    name, provider = str(price.pop("lookup")), price.pop("provider", None)
    typed_day = str(price.pop("date", DEFAULT_DATE))
    try:
        day = date.fromisoformat(typed_day)
    except ValueError:
        message = f"expected a date such as {DEFAULT_DATE}, not {show(typed_day)}"
        raise SettingError((*path, "date"), message) from None
    try:
        return _look_up(name, None if provider is None else str(provider), day) | price
    except LookupError:
        message = (
            f"genai-prices has no token prices for {show(name)}; check the name, add a `provider`,"
            " or write `{input: ..., output: ...}` in USD per million tokens"
        )
        raise SettingError((*path, "lookup"), message) from None


@lru_cache(maxsize=256)
def _look_up(name: str, provider: str | None, day: date) -> Data:
    found = genai_prices.calc_price(
        genai_prices.Usage(),
        name,
        provider_id=provider,
        genai_request_timestamp=datetime(day.year, day.month, day.day, 12, tzinfo=UTC),
    )
    rates: Data = {}
    larger: dict[int, dict[str, Any]] = {}
    for ours, theirs in _THEIR_NAMES.items():
        rate = getattr(found.model_price, theirs, None)
        if rate is not None:
            rates[ours] = float(getattr(rate, "base", rate))
            for tier in getattr(rate, "tiers", []):
                larger.setdefault(tier.start, {"above": tier.start})[ours] = float(tier.price)
    if "input" not in rates or "output" not in rates:
        raise LookupError(name)
    source = f"genai-prices {genai_prices.__version__}: {found.provider.id} {found.model.id}, {day}"
    return rates | {"long_context": list(larger.values()), "source": source}
