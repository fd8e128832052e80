from plans.tools.base import Tool
from plans.tools.calculator import CALCULATOR
from plans.tools.send_email import SEND_EMAIL
from plans.tools.sql_query import SQL_QUERY

BUILT_IN = (SQL_QUERY, CALCULATOR, SEND_EMAIL)


def known_tools() -> dict[str, Tool]:
    return {tool.name: tool for tool in BUILT_IN}


def available_tools() -> dict[str, Tool]:
    """A tool that is not set up is offered to nobody."""
    return {name: tool for name, tool in known_tools().items() if tool.is_set_up()}
