"""Choose a dialect by how the path ends, so that any host, gateway or prefix works."""

from simlab.live.chat import Dialect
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
    return None


def _is_xai(host: str) -> bool:
    return f".{host.lower().partition(':')[0]}".endswith(".x.ai")
