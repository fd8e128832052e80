"""A request to an API that an admin has named, with credentials that the plan never sees."""

import mimetypes
import re
import threading
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from functools import partial
from urllib.parse import unquote

import httpx2

from plans.errors import Fault, Outlook
from plans.language.shapes import ANYTHING, TEXT, Shape, of_type, record
from plans.language.templates import is_literal
from plans.language.toolspec import Inspection, ToolClass, ToolSpec
from plans.language.values import Json, JsonObject, dumps, to_text
from plans.language.wording import shorten
from plans.masking import HIDDEN
from plans.tools import http, paging
from plans.tools.base import Effect, Fetch, Paging, Tool, Workspace, arguments_schema
from plans.tools.gates import Gate
from plans.tools.services import Report, Service, hidden_in

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_SEE_OTHER = 303


def tool(connections: Mapping[str, Service]) -> Tool:
    listed = [
        f"- {name}{' (GET only)' if each.settings.get('read_only') else ''}:"
        f" {each.settings.get('description', '')}"
        for name, each in connections.items()
    ]
    spec = ToolSpec(
        name="http_request",
        description=(
            "Call an API through a connection. path is below its base URL. GET only reads."
            " For a list that comes in pages, give pages: one call then fetches them all, and its"
            " output is records (one list) and pages, with no body. pages.records is the list's"
            " path in a reply, unless the reply is the list. follow is link (the Link header, or"
            " a URL at field), cursor (from field, sent as parameter), or number or offset (sent"
            " as parameter; put its first value in query). It fails past max_pages."
        ),
        tool_class=ToolClass.WRITE,
        schema=arguments_schema(
            required={
                "connection": {"type": "string", "enum": list(connections)},
                "path": {"type": "string"},
            },
            optional={
                "method": {"type": "string", "enum": list(METHODS)},
                "query": {"type": "object"},
                "json": {"title": "JSON body"},
                "pages": paging.SCHEMA,
            },
        ),
        result=record(
            {"status": of_type("number"), "body": ANYTHING, "next": TEXT, "location": TEXT}
        ),
        # Neither a new connection nor paging changes what an approved call does.
        unpinned_arguments=frozenset({"connection", "pages"}),
        literal_arguments=frozenset({"connection", "method"}),
        classify=lambda arguments: ToolClass.WRITE if _is_write(arguments) else ToolClass.NETWORK,
        guide="\n".join(["Connections for http_request:", *listed]),
    )
    return Tool(
        spec,
        label="Calls an API",
        run=partial(run, connections),
        inspect=partial(inspect, connections),
        objections=partial(objections, connections),
        is_set_up=bool(connections),
        normalize=lambda arguments: {**arguments, "path": arguments["path"].strip("/")},
        caveat=caveat,
        effect=_effect,
        connections=connections,
        reads_private=lambda *_: True,
        gate=gate,
        paging=Paging("pages", partial(gather, connections)),
    )


def _effect(arguments: JsonObject) -> Effect | None:
    """Only a path that data fills in is taken to name one record. A fixed one may name them all."""
    verb = {"PUT": "update", "PATCH": "update", "DELETE": "delete"}.get(arguments.get("method", ""))
    if verb is None or is_literal(arguments.get("path")):
        return None
    return Effect(verb, "record", f"in {arguments.get('connection')}")


def run(connections: Mapping[str, Service], arguments: JsonObject, space: Workspace) -> JsonObject:
    service, is_write = connections[arguments["connection"]], _is_write(arguments)
    with service.scrubbing_faults():
        reply = http.exchange(
            _request(service, arguments),
            space.stop,
            is_write=is_write,
            may_follow=lambda url: not is_write and _is_inside(service, url),
        )
        # 303 says that it was done, and where to look.
        if not (200 <= reply.status < 300 or (is_write and reply.status == _SEE_OTHER)):
            raise _failure(service, reply, is_write)
        body = _body_if_any(reply) if is_write else reply.body()
    return service.scrub({"status": reply.status, "body": body, **reply.links})


def download(service: Service, arguments: JsonObject, stop: threading.Event) -> tuple[str, bytes]:
    """The name and content of a file, fetched under the same rules as any GET."""
    request = _request(service, arguments)
    if "accept" not in map(str.lower, service.headers):
        request.headers["Accept"] = "*/*"
    with service.scrubbing_faults():
        reply = http.exchange(request, stop, may_follow=partial(_is_inside, service))
        if not 200 <= reply.status < 300:
            raise _failure(service, reply, is_write=False)
        if "next" in reply.links:
            raise Fault("bad_pages", f"{service.name} gave only the first of several pages.")
        # Latin-1 gives every other byte back as it was.
        content = service.scrub(reply.whole_content().decode("latin-1")).encode("latin-1")
    return service.scrub(_file_name(reply, arguments["path"])), content


def _file_name(reply: http.Reply, path: str) -> str:
    header = Message()
    header["Content-Disposition"] = reply.headers.get("Content-Disposition", "")
    name = re.split(r"[/\\]", header.get_filename() or unquote(path).rstrip("/"))[-1]
    name = "".join(filter(str.isprintable, name)) or "download"
    return name if "." in name else name + (mimetypes.guess_extension(reply.media_type) or "")


def gate(arguments: JsonObject) -> Gate:
    name = arguments["connection"]
    return Gate(f"http:{name}", f"The connection {name}")


def gather(connections: Mapping[str, Service], arguments: JsonObject, fetch: Fetch) -> JsonObject:
    service = connections[arguments["connection"]]
    with service.scrubbing_faults():
        return paging.gather(arguments, fetch, partial(_follow_link, service))


def _follow_link(service: Service, arguments: JsonObject, link: str) -> JsonObject:
    """The arguments for a next page. Its path keeps the link's query, exactly as it was given."""
    base = service.settings["url"]
    # The link comes from a result, in which a base URL that holds a key is hidden.
    if link.startswith(hidden_base := service.scrub(base)):
        link = base + link.removeprefix(hidden_base)
    if HIDDEN in link:
        raise Fault("bad_pages", "Its link holds a stored secret, and cannot be followed.")
    with suppress(httpx2.InvalidURL, ValueError):
        url = _request(service, arguments).url.join(link).copy_with(fragment=None)
        if _is_inside(service, url):
            path = str(url).removeprefix(str(httpx2.URL(base)))
            return {"connection": service.name, "path": path}
    outside = f"Its link, {shorten(link, 200)}, is not below the connection's base URL"
    raise Fault("bad_pages", f"{outside}, and was not followed.")


def inspect(
    connections: Mapping[str, Service],
    workspace: Workspace,
    arguments: JsonObject,
    shapes: Mapping[str, Shape],
) -> Inspection:
    result = paging.RESULT if "pages" in arguments else None
    return Inspection(objections(connections, arguments, workspace), result)


def caveat(result: JsonObject) -> str:
    more = "This is only the first page: the API has more. " if "next" in result else ""
    return f"{more}{hidden_in(result)}".strip()


def _body_if_any(reply: http.Reply) -> Json:
    """A write has happened whether or not its reply can be kept."""
    try:
        return reply.body()
    except Fault as fault:
        return f"[{fault.message}]"


def objections(
    connections: Mapping[str, Service], arguments: JsonObject, workspace: Workspace
) -> list[tuple[str, str]]:
    service, path = connections[arguments["connection"]], arguments["path"]
    if _is_write(arguments) and service.settings.get("read_only"):
        return [("method", f"The connection {service.name} allows GET only.")]
    if not _is_write(arguments) and arguments.get("json") is not None:
        return [("json", "A GET has no body. Use `query`, or set `method`.")]
    query = arguments.get("query")
    if isinstance(query, dict):
        for name, value in query.items():
            # Left out of the request, a filter would quietly select everything.
            if value is None or value == []:
                return [("query", f"The parameter `{shorten(name)}` has no value.")]
    if isinstance(path, str) and re.search(r"[?#]", path):
        return [("path", "The path cannot hold ? or #. Give parameters in `query`.")]
    if isinstance(path, str) and not stays_below(path):
        return [("path", f"“{shorten(path)}” is not a plain path below the base URL.")]
    if "pages" in arguments and _is_write(arguments):
        return [("pages", "Only a GET can take `pages`.")]
    if "pages" in arguments:
        return [("pages", message) for message in paging.objections(arguments)]
    return []


def stays_below(path: str) -> bool:
    """Servers decode a path once or more, and some read \\ as / and ignore what follows a ;."""
    if len(path) > 8000 or re.match(r"(?i)\s*(https?:|//)", path):
        return False
    while (decoded := unquote(path)) != path:
        path = decoded
    segments = (each.partition(";")[0].strip() for each in re.split(r"[/\\]", path))
    return not re.search(r"[\x00-\x1f\x7f]", path) and all(
        not re.fullmatch(r"\.[. ]*", each) for each in segments
    )


def check(service: Service) -> Report:
    path = service.settings.get("test_path", "")
    reply = http.exchange(_request(service, {"path": path}))
    # Many APIs serve nothing at their base.
    if reply.status in (404, 405) and not path:
        advice = "Give a test path to see whether the credentials work."
        return Report(f"The server answered {reply.status_line}.", warnings=[advice])
    if not 200 <= reply.status < 300:
        raise _failure(service, reply, is_write=False)
    return Report(f"The server answered {reply.status_line}.")


def _is_write(arguments: JsonObject) -> bool:
    return arguments.get("method", "GET") != "GET"


def _request(service: Service, arguments: JsonObject) -> httpx2.Request:
    path, body = arguments["path"], arguments.get("json")
    query = {name: _parameter(v) for name, v in arguments.get("query", {}).items()}
    headers = httpx2.Headers({"Accept": "application/json, */*;q=0.5"})
    if body is not None:
        headers["Content-Type"] = "application/json"
    headers.update(_credentials(service))
    # Only a next page's path holds a query, and it may hold nothing else.
    if path and not path.startswith(("/", "?")):
        path = f"/{path}"
    return httpx2.Request(
        arguments.get("method", "GET"),
        service.settings["url"] + path,
        params=query or None,
        headers=headers,
        content=None if body is None else dumps(body).encode(),
    )


def _parameter(value: Json) -> str | list[str]:
    return list(map(to_text, value)) if isinstance(value, list) else to_text(value)


def _credentials(service: Service) -> dict[str, str]:
    user, token = service.settings.get("user"), service.secrets.get("token", "")
    basic = f"Basic {b64encode(f'{user}:{token}'.encode()).decode()}"
    signed = {"Authorization": basic if user else f"Bearer {token}"} if user or token else {}
    return signed | service.secrets.get("headers", {})


def _is_inside(service: Service, url: httpx2.URL) -> bool:
    base, address = httpx2.URL(service.settings["url"]), url.copy_with(query=None, fragment=None)
    return f"{address}/".startswith(f"{base}/") and stays_below(url.path)


def _failure(service: Service, reply: http.Reply, is_write: bool) -> Fault:
    detail = to_text(service.scrub(_body_if_any(reply))) if reply.content else ""
    if 300 <= reply.status < 400:
        detail = "The redirect was not followed."
    fault = http.refusal(reply, service.name, detail)
    if is_write:
        # A refusal proves that nothing was done. A server's error, or a 302, proves nothing.
        unsure = reply.status >= 500 or reply.status == 302
        if unsure:
            fault.outlook = Outlook.UNKNOWN
        elif fault.outlook != Outlook.THROTTLED:
            fault.outlook = Outlook.FINAL
    return fault
