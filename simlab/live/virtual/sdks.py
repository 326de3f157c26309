"""What particular libraries need to be fast, quiet and repeatable."""

import functools
import logging
import ssl
from collections.abc import Callable
from typing import Any

from simlab.live.virtual.imports import ModuleView, when_imported


def patch_sdks() -> None:
    for name in ("httpx", "httpx2"):
        when_imported(f"{name}._transports.default", _share_default_tls_context)
    for name in ("openai", "anthropic"):
        when_imported(f"{name}._base_client", _ask_for_platform_inline)
    when_imported("google.genai._api_client", _patch_genai)


def _share_default_tls_context(module: Any) -> None:
    """Loading the certificates for each new client takes longer than a whole run."""
    real = getattr(module, "create_ssl_context", None)
    if real is None:
        return
    cached = functools.cache(real)

    def create_ssl_context(verify: Any = True, cert: Any = None, **options: Any) -> Any:
        return (cached if verify is True and not cert else real)(
            verify=verify, cert=cert, **options
        )

    module.create_ssl_context = create_ssl_context


def _ask_for_platform_inline(module: Any) -> None:
    """An async client's first call goes through a thread, so its first run would differ."""
    real = getattr(module, "asyncify", None)
    if real is None:
        return

    async def get_platform() -> Any:
        return module.get_platform()

    def asyncify(function: Callable[..., Any]) -> Any:
        return get_platform if function is getattr(module, "get_platform", None) else real(function)

    module.asyncify = asyncify


def _patch_genai(module: Any) -> None:
    module.has_aiohttp = False  # Or its async client would bypass httpx.
    module.ssl = ModuleView(ssl, create_default_context=functools.cache(ssl.create_default_context))
    # It warns at each new client that both dummy keys are set.
    logging.getLogger("google_genai._api_client").addFilter(
        lambda record: not str(record.msg).startswith("Both GOOGLE_API_KEY and GEMINI_API_KEY")
    )
