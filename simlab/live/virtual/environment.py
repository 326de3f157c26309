"""Environment variables: no real key, no redirection, no background traffic."""

import os

DUMMY_KEY = "simlab-dummy-key"

_ALWAYS_SET = ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "XAI")
_PROVIDERS = (
    *_ALWAYS_SET,
    *("AZURE_OPENAI", "CEREBRAS", "CLAUDE", "CO", "COHERE", "DEEPSEEK", "FIREWORKS", "GROK"),
    *("GROQ", "LANGCHAIN", "LANGSMITH", "LITELLM", "LOGFIRE", "MISTRAL", "OPENROUTER"),
    *("PERPLEXITY", "PYDANTIC_AI_GATEWAY", "TOGETHER", "VERTEX", "VERTEXAI"),
)
_PREFIXES = tuple(f"{provider}_" for provider in _PROVIDERS)
# A provider's variable with one of these words redirects or authenticates. Others, such as
# OPENAI_MODEL or OPENAI_MAX_TOKENS, are the application's own settings.
_SENSITIVE_WORDS = frozenset(
    {"BASE", "URL", "ENDPOINT", "HOST", "PROXY", "HEADERS", "VERTEX", "VERTEXAI", "ENTERPRISE"}
    | {"TOKEN", "SECRET", "CREDENTIALS", "CERTIFICATE", "MTLS", "FEDERATION", "PROFILE", "CONFIG"}
    | {"ORG", "ORGANIZATION", "PROJECT", "LOCATION", "ACCOUNT", "WORKSPACE"}
)
_REMOVED = frozenset({"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "AWS_BEARER_TOKEN_BEDROCK"})
_QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OTEL_SDK_DISABLED": "true",
}


def scrub_environment() -> None:
    for name in list(os.environ):
        upper = name.upper()
        if upper.startswith(_PREFIXES):
            words = upper.split("_")
            if "KEY" in words:
                os.environ[name] = DUMMY_KEY
            elif _SENSITIVE_WORDS.intersection(words):
                del os.environ[name]
        elif upper in _REMOVED:
            del os.environ[name]
    os.environ.update({f"{provider}_API_KEY": DUMMY_KEY for provider in _ALWAYS_SET} | _QUIET)
