"""The plan of the `react` strategy: one agent step that holds all the run's tools."""

from plans.language.values import JsonObject

# True in the output of an explorer that ran out of turns, or went in circles.
STOPPED_EARLY = "stopped_early"
# What Planroom adds to such an explorer's text. The reason follows it.
STOP_NOTE = "\n\nExploring stopped early, because"


def exploring_plan(goal: str, tools: list[str]) -> JsonObject:
    step = {
        "id": "explore",
        "title": "Explore",
        "kind": "agent",
        # A goal is text, whatever braces it has.
        "instruction": goal.replace("{{", '{{ "{{" }}'),
        "tools": tools,
    }
    summary = "One agent chooses each next call from what it has seen. Any write asks you first."
    return {"summary": summary, "steps": [step], "answer": "{{ explore.text }}"}
