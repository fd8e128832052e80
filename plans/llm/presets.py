"""How well-known providers are reached."""

from dataclasses import dataclass

from plans.llm.types import OPENAI_URL


@dataclass(frozen=True)
class Preset:
    name: str
    base_url: str
    advice: str
    # A small model rarely writes a valid plan at any other.
    temperature: int | None = None
    context_tokens: int | None = None


_PRESETS = (
    Preset("OpenAI", OPENAI_URL, "Paste an API key from platform.openai.com."),
    Preset(
        "Azure",
        "https://YOUR-RESOURCE.openai.azure.com/openai/v1",
        "Put in your resource's name and key. A model's name is that of your deployment.",
    ),
    Preset("OpenRouter", "https://openrouter.ai/api/v1", "Paste an API key from openrouter.ai."),
    Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "Paste an API key from Google AI Studio.",
    ),
    Preset(
        "Ollama",
        "http://localhost:11434/v1",
        "Start it with OLLAMA_CONTEXT_LENGTH=8192 or more, and pull a model that can call tools.",
        temperature=0,
        context_tokens=8192,
    ),
    Preset("LM Studio", "http://localhost:1234/v1", "Start its server, and load a model.", 0),
    Preset(
        "vLLM",
        "http://localhost:8000/v1",
        "Start it with --enable-auto-tool-choice and a --tool-call-parser, on a port of its own.",
        temperature=0,
    ),
    Preset("llama.cpp", "http://localhost:8080/v1", "Start llama-server with --jinja.", 0),
)
PRESETS = {preset.name: preset for preset in _PRESETS}
