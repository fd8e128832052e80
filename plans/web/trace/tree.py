"""The part of a run's tree that one page draws. The rest is behind links."""

from django.core.paginator import Paginator
from django.urls import reverse

from plans.models import StepRun
from plans.web.trace.nodes import Node, Row, node_of
from plans.web.trace.outline import Outline

CHILDREN_A_PAGE = 50
# Branches open by themselves, level by level, until so many nodes are drawn.
MOST_DRAWN = 150
# A step with more children than this starts folded.
_MOST_OPEN = 25


class Tree:
    """The way down to `chosen` is open, and so is the given page of its children."""

    def __init__(self, outline: Outline, chosen: Row | None, page_number: str | None) -> None:
        self._outline, self._chosen, self._page_number = outline, chosen, page_number
        self._room = MOST_DRAWN
        # From each row above the chosen one to the next on the way down.
        self._way: dict[Row | None, Row] = {}
        row = chosen
        while row:
            parent = outline.parent_of(row)
            self._way[parent] = row
            row = parent

    def whole(self) -> Node:
        return self._grown(None)

    def branch(self) -> Node:
        """Only the chosen node, and what lies below it."""
        return self._grown(self._chosen)

    def _grown(self, row: Row | None) -> Node:
        top = self._node(row)
        level = [top]
        while level:
            level = self._open(level)
        steps = {node.row.pk: node for node in top.walk() if isinstance(node.row, StepRun)}
        for child in self._outline.run.children.filter(parent_step__in=list(steps)):
            assert child.parent_step_id
            steps[child.parent_step_id].sub_plan = child
        return top

    def _open(self, level: list[Node]) -> list[Node]:
        """Give children to those of the nodes that open, and return all those children."""
        sizes = self._outline.sizes([node.row for node in level])
        opening = []
        for node in level:
            node.size = sizes[node.row]
            if node.size and self._opens(node):
                self._room -= min(node.size, CHILDREN_A_PAGE)
                opening.append(node)
        self._outline.load_below([node.row for node in opening])
        for node in opening:
            pages = Paginator(range(node.size), CHILDREN_A_PAGE)
            node.page = page = pages.get_page(self._page_of(node.row))
            rows = self._outline.children(node.row, page.start_index() - 1, page.end_index())
            node.children = list(map(self._node, rows))
        return [child for node in opening for child in node.children]

    def _opens(self, node: Node) -> bool:
        if node.is_chosen or node.row in self._way:
            return True
        if isinstance(node.row, StepRun) and node.size > _MOST_OPEN:
            return False
        return min(node.size, CHILDREN_A_PAGE) <= self._room

    def _page_of(self, row: Row | None) -> int | str | None:
        if row in self._way:
            return self._outline.position(row, self._way[row]) // CHILDREN_A_PAGE + 1
        return self._page_number if row == self._chosen else 1

    def _node(self, row: Row | None) -> Node:
        if row:
            node = node_of(row, self._outline.page_numbers)
        else:
            node = Node(None, reverse("trace", args=[self._outline.run.id]), "The whole run")
        node.is_chosen = row == self._chosen
        return node
