"""Choose a dialect by how the path ends, so that any host, gateway or prefix works."""

from simlab.live.chat import Dialect
from simlab.live.dialects.anthropic_messages import VERTEX_MODELS, Messages
from simlab.live.dialects.gemini_generate import GenerateContent
from simlab.live.dialects.gemini_interactions import Interactions
from simlab.live.dialects.openai_chat import ChatCompletions
from simlab.live.dialects.openai_responses import Responses
from simlab.live.exchange import HttpRequest


def dialect_for(request: HttpRequest) -> Dialect | None:
    if request.method.upper() != "POST":
        return None
    path = request.path.rstrip("/")
    if path.endswith("/responses"):
        return Responses(_is_xai(request.host))
    if path.endswith("/chat/completions"):
        return ChatCompletions(_is_xai(request.host))
    if path.endswith((":generateContent", ":streamGenerateContent")):
        return GenerateContent()
    if path.endswith("/interactions"):
        return Interactions()
    return Messages() if _is_anthropic(path, request.headers) else None


def _is_anthropic(path: str, headers: dict[str, str]) -> bool:
    if VERTEX_MODELS in path:
        return path.endswith((":rawPredict", ":streamRawPredict")) and "/count-tokens:" not in path
    # Plenty of other services have a path that ends in /messages.
    is_versioned = path.endswith("/v1/messages") or "anthropic-version" in headers
    return is_versioned and path.endswith("/messages")


def _is_xai(host: str) -> bool:
    return f".{host.lower().partition(':')[0]}".endswith(".x.ai")
