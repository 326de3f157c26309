import pytest

QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
    "ANTHROPIC_OPEN_TELEMETRY": "false",
}


@pytest.fixture(autouse=True)
def no_background_traffic(monkeypatch):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
