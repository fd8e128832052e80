"""Which rows are totals: the arithmetic of `sums`, weighed with each row's label and layout.

A total changes what the rows after it must add up to, so a table is read through several times:
downwards and upwards, and asking more or less of each row. The reading that explains most wins.
"""

from enum import Enum
from math import isnan

from plans.tables.shapes.evidence import CLEAR, SLIGHT, TOTAL_WORD, is_a_rate, of_layout, of_words
from plans.tables.shapes.figures import figure, significant_digits
from plans.tables.shapes.lines import Kinds, Line
from plans.tables.shapes.sums import Match, RunningSums, plain_number
from plans.tables.shapes.verdicts import Reading, Verdict, agrees_enough, joined
from plans.tables.shapes.words import could_be_a_name, echoes, says_only_total, says_result

# A row's score is its evidence and its arithmetic together.
# The scores at which a row is asked about, is taken for a total, and is no longer asked about.
_ASKED, _TAKEN, _SURE = 3.0, 6.0, 7.5
# The scores that weak totals must reach together to be believed as a report's pattern.
_PATTERN = 9.0
_LOOKAHEAD = 30
# How far from the sum, as a share of it, a mistyped or outdated total is likely to be.
_NEAR = 0.1


class _Takes(Enum):
    """Which of the rows that match a sum are taken for totals, besides those that score well."""

    NONE = 0
    MARKED = 1
    ALL = 2


def find_totals(lines: list[Line], kinds: Kinds, names: list[str], is_end: bool) -> Reading:
    """`is_end` says that the table ends with these lines. None of them is changed."""
    if not kinds.summed or len(names) < 2:
        return Reading()

    def read(upwards: bool, known: Reading) -> Reading:
        return _best(lines, kinds, names, is_end, upwards, known)

    down, up = read(False, Reading()), read(True, Reading())
    readings = [joined(down, read(True, down) if down.totals() else up)]
    if up.totals():
        readings.append(joined(up, read(False, up)))
    return max(readings, key=lambda reading: reading.gain)


def _best(
    lines: list[Line], kinds: Kinds, names: list[str], is_end: bool, upwards: bool, known: Reading
) -> Reading:
    readings = []
    suspects: dict[Line, Verdict] = {}
    for takes in (_Takes.ALL, _Takes.MARKED, _Takes.NONE):
        scan = _Scan(kinds, names, is_end, upwards, takes, set(known.totals()))
        reading = scan.read(lines[::-1] if upwards else lines)
        if not any(verdict.is_weak for verdict in reading.verdicts.values()):
            readings.append(reading)
            break
        if scan.is_a_pattern():
            readings.append(reading)
        elif scan.accounts_for_the_table() and not known.totals():
            suspects = reading.totals()
    best = max(reversed(readings), key=lambda reading: reading.gain)
    if not best.totals():
        best.verdicts |= {line: Verdict(False, each.reason) for line, each in suspects.items()}
    return best


class _Scan:
    """One reading of a table, in one direction."""

    def __init__(
        self,
        kinds: Kinds,
        names: list[str],
        is_end: bool,
        upwards: bool,
        takes: _Takes,
        known: set[Line],
    ) -> None:
        self.kinds, self.names, self.is_end = kinds, names, is_end
        self.upwards, self.takes, self.known = upwards, takes, known
        # The columns that say what a row is about. The first may do so with a number.
        self.keys = sorted({0, *kinds.texts, *kinds.dates})[:12]
        self.sums = RunningSums(kinds)
        self.reading = Reading()
        self.rows: list[Line] = []
        # The labels that stand above each block.
        self.sections: dict[int, list[str]] = {}
        self.gaps_matter = True
        self.lacks_figures = False
        # Earlier batches had totals, so these rows need not prove the pattern again.
        self.continues_a_report = False
        # How many rows in succession have each been the sum of those before, as in 1, 1, 2, 4.
        self.doublings = 0
        self.covered: list[tuple[int, int]] = []

    def read(self, lines: list[Line]) -> Reading:
        sums = self.sums
        self.rows = [line for line in lines if line.figures and line.role == "data"]
        self.gaps_matter = sum(line.after_gap for line in self.rows) * 3 <= len(self.rows) * 2
        self.continues_a_report = sum(line.is_carried for line in self.rows) > 2
        self.lacks_figures = any(line.role == "data" and not line.figures for line in lines)
        index, previous = -1, None
        for line in lines:
            gap = previous if self.upwards else line
            is_apart = bool(gap and gap.after_gap and self.gaps_matter)
            if line.role == "data" and line.figures:
                index += 1
            if line.role == "total" or line in self.known:
                self._close_given(line)
            elif line.role == "section" or (line.role == "data" and line.is_label):
                sums.start_block()
                self.sections.setdefault(len(sums.data), []).append(line.text)
            elif line.role == "data" and line.figures:
                verdict = None if line.chosen else self._judge(line, index, is_apart)
                if verdict:
                    self.reading.verdicts[line] = verdict
                if verdict and verdict.is_total:
                    self._close(line, verdict.match)
                elif self.upwards and line.says_total and not line.is_dated:
                    sums.start_block()  # It may be the total of the rows above it.
                else:
                    if (
                        is_apart
                        or line.is_carried
                        or (sums.data and line.depth > sums.data[-1].depth)
                    ):
                        sums.start_block()
                    sums.add(line)
                    if self.upwards and index == 0:
                        sums.start_block()  # The last row may be a grand total.
            previous = line
        totals = self.reading.totals().values()
        self.reading.gain = sum(verdict.score - 2.5 for verdict in totals)
        self.reading.gain += 3 * sum(each.is_weak and each.score < 2.5 for each in totals)
        if totals and self._uncovered() <= int(self.upwards):
            self.reading.gain += 4
        return self.reading

    def accounts_for_the_table(self) -> bool:
        """Whether the totals take in every row, in several groups. That is worth a question."""
        matches = [each.match for each in self.reading.totals().values() if each.match]
        groups = sum(each.kind == "sum" and each.rows > 1 and not each.misses for each in matches)
        return groups > 1 and self._uncovered() <= self.upwards

    def _grand_total_digits(self) -> int:
        """Read upwards, the last row vouches for the totals if it adds up only without them."""
        if not self.upwards or not self.sums.data or self._uncovered() > 1:
            return 0
        foot = self.rows[0]
        start = int(self.sums.data[0] is foot)
        matches = self.sums.matches(foot, True, False)
        whole = [each for each in matches if each.start == start and not each.misses]
        if not any(each.rows > 2 for each in whole):
            return 0
        return 2 + max(map(significant_digits, foot.figures.values()))

    def is_a_pattern(self) -> bool:
        """Whether totals that would each be too weak alone are convincing together."""
        found = self.reading.totals()
        if self.continues_a_report and not self.upwards:
            return True
        if self.takes == _Takes.MARKED:
            # Labels are believed if most rows that have them do add up.
            rows = self.rows[1:] if self.upwards else self.rows
            missed = sum(line.says_total and line not in found for line in rows)
            needed = _PATTERN - (2 if self._uncovered() > self.upwards else 4)
            is_enough = len(found) > 1 and sum(each.score for each in found.values()) >= needed
            is_widespread = self._uncovered() * 2 <= len(self.sums.data)
            has_block = any(each.match and each.match.rows > 1 for each in found.values())
            is_named = all(each.evidence >= TOTAL_WORD for each in found.values())
            is_backed = has_block or is_named or not self._uncovered()
            return is_enough and is_widespread and is_backed and missed * 2 < len(found)
        scores, blocks = [], 0
        # Where a column has few values, as a flag does, one coincidence comes again and again.
        distinct = {tuple(line.figures.items()): (line, each) for line, each in found.items()}
        ordinary = {tuple(line.figures.items()) for line in self.sums.data}
        for figures, (line, verdict) in distinct.items():
            if verdict.evidence >= CLEAR or not verdict.match:
                continue
            if verdict.match.rows > 1:
                blocks += 1
                is_commonplace = figures in ordinary and len(distinct) < len(found)
                scores.append(0 if is_commonplace else max(verdict.score, 0))
            else:
                scores.append(max(map(significant_digits, line.figures.values())) / 2)
        if not blocks and not any(each.match and each.match.rows > 1 for each in found.values()):
            return False
        # Marked totals vouch for plain ones only by adding up without them.
        outermost = list(found.values())[-1]
        if outermost.evidence >= CLEAR and outermost.match and len(scores) > 1:
            scores.append(outermost.match.digits if outermost.match.start == 0 else 0)
        if len(scores) > 1:
            scores.append(self._grand_total_digits())
        is_widespread = (self._uncovered() - self.upwards) * 5 <= len(self.sums.data)
        needed = _PATTERN - (0 if self._uncovered() > self.upwards else 2)
        return len(scores) > 1 and sum(scores) >= needed and is_widespread

    def _uncovered(self) -> int:
        """How many rows of data are in no total."""
        return len(self.sums.data) - sum(end - start for start, end in self.covered)

    def _close(self, line: Line, match: Match | None) -> None:
        if match:
            start = match.start
            while self.covered and self.covered[-1][1] > start:
                start = min(start, self.covered.pop()[0])
            self.covered.append((start, len(self.sums.data)))
        self.sums.close(line, match)

    def _close_given(self, line: Line) -> None:
        matches = self.sums.matches(line, True, False) if line.chosen and line.figures else ()
        self.sums.close(line, max(matches, key=lambda match: match.digits, default=None))

    def _judge(self, line: Line, index: int, is_apart: bool) -> Verdict | None:
        sums = self.sums
        is_last = index + 1 == len(self.rows) and (self.is_end or self.upwards)
        if not sums.data:
            return self._unmatched(line, 0, is_last) if line.says_total else None
        layout = of_layout(line, sums.data[-1], self.kinds, self.keys, is_apart)
        word = of_words(line, layout, self.upwards)
        evidence = layout + word
        stands_out = evidence >= SLIGHT
        with_means = not self.upwards and (stands_out or is_last or sums.follows_a_total)
        matches = list(sums.matches(line, stands_out, with_means))
        is_plain_sum = any(each.kind == "sum" and each.is_exact for each in matches)
        if not (self.upwards or line.is_dated or is_plain_sum):
            # Some rows always differ by another, so a difference of plain rows must be marked.
            is_marked = layout >= CLEAR or (word >= CLEAR and not line.says_total)
            if is_marked or sums.is_near_a_total:
                matches += sums.results(line, evidence >= CLEAR, of_plain_rows=is_marked)
        self.doublings = self.doublings + 1 if matches and not stands_out else 0
        weighed = [self._weigh(line, match, evidence, is_last) for match in matches]
        weighed = [each for each in weighed if agrees_enough(line, each)]
        verdict = max(weighed, key=lambda each: each.score, default=None)
        if verdict and self._decide(line, verdict, index, is_last):
            return verdict
        return None if self.upwards else self._unmatched(line, layout, is_last)

    def _weigh(self, line: Line, match: Match, evidence: float, is_last: bool) -> Verdict:
        first, last = self.sums.data[match.start], self.sums.data[-1]
        names = self.sections.get(match.start, []) + first.labels
        label = line.labels[0] if line.labels else ""
        if label not in names and any(echoes(label, name) for name in names):
            evidence += CLEAR
        if match.kind == "mean" and says_result(label):
            evidence += TOTAL_WORD - CLEAR
        score = match.digits + evidence
        if is_last and match.start == 0 and match.rows > 1:
            score += 1
            if self.known and not self.upwards and match.kind == "sum":
                score += CLEAR  # It adds up only without the totals that head its groups.
        # A total that is marked as one may also hold rates, counts and balances.
        score -= len(match.misses) * (0.25 if evidence >= TOTAL_WORD else 2)
        low, high = sorted((first.number, last.number))
        where = f"line {low}" if low == high else f"lines {low} to {high}"
        if last.is_carried:
            where = f"the rows from line {low}"
        verb = "is worked out from" if match.kind == "result" else f"is the {match.kind} of"
        return Verdict(False, f"{verb} {where}", False, score, evidence, match, (low, high))

    def _decide(self, line: Line, verdict: Verdict, index: int, is_last: bool) -> bool:
        """Settle a row that matches. False if the match is a mere coincidence."""
        match, score, evidence = verdict.match, verdict.score, verdict.evidence
        assert match
        # A balance sheet's net income follows from the other rows, and is still one of them.
        block = self.sums.starts[-1]
        is_in_a_block = block < len(self.sums.data) or block in self.sections
        if match.kind == "result" and is_in_a_block and self._is_summed_later(line, block, index):
            return False
        if evidence < SLIGHT:
            if line.labels == self.sums.data[-1].labels:
                return False
            if self.doublings > 2 and not self.sums.is_near_a_total:
                return False
            if line.is_dated:
                # A payment often equals the invoices before it.
                return score >= _SURE
        is_named = evidence >= TOTAL_WORD and (line.says_total or line.style.sums)
        # A label that starts with "Total" is enough on a last row that sums all the others.
        is_grand = evidence >= CLEAR and line.says_total and self._sums_everything(match, is_last)
        needed = _TAKEN
        is_footer = (is_last and (match.start <= 1 or not self.upwards)) or (
            line.after_gap and self.gaps_matter and index + 10 > len(self.rows)
        )
        if not (is_footer or self.sums.is_near_a_total) and evidence < TOTAL_WORD:
            # In the middle of a table there are many more chances of a coincidence.
            needed = _PATTERN + 1 if evidence < CLEAR else _SURE + 1
        if score >= needed or is_grand:
            verdict.is_total = True
            verdict.is_doubtful = score < (_TAKEN if is_grand else _SURE) and not is_named
        elif self._fits_a_pattern(verdict) and (
            evidence >= CLEAR or not self._is_summed_later(line, match.start, index)
        ):
            verdict.is_total = verdict.is_weak = True
        else:
            return score >= _ASKED and (match.rows > 1 or evidence >= CLEAR)
        if verdict.is_doubtful and self.takes != _Takes.NONE and self._fits_a_pattern(verdict):
            verdict.is_doubtful, verdict.is_weak = False, True
        if (position := self.sums.wrong_sum(line, match)) is not None:
            verdict.reason = self._disagreement(line, position, match.misses[position])
            verdict.is_doubtful = True
        return True

    def _sums_everything(self, match: Match, is_last: bool) -> bool:
        is_whole = is_last and not self.upwards and match.start == 0
        return is_whole and match.kind == "sum" and match.rows > 1 and not match.misses

    def _fits_a_pattern(self, verdict: Verdict) -> bool:
        match = verdict.match
        assert match
        if self.takes == _Takes.NONE:
            return False
        if verdict.evidence >= CLEAR:
            return verdict.score >= _ASKED - 1
        is_plain = match.kind != "mean" and match.hits > len(match.misses)
        is_likely = match.digits >= (3 if match.kind == "result" else -0.5)
        return self.takes == _Takes.ALL and is_plain and is_likely

    def _is_summed_later(self, line: Line, start: int, index: int) -> bool:
        """Whether a later row is the sum of the block from `start`, with this row in it."""
        position, value = max(line.figures.items(), key=lambda pair: abs(pair[1]))
        total = self.sums.sum_from(start, position) + value
        for later in self.rows[index + 1 : index + _LOOKAHEAD]:
            value = later.figures.get(position, 0)
            if abs(value - total) < 1e-6:
                return True
            total += value
        return False

    def _unmatched(self, line: Line, layout: float, is_last: bool) -> Verdict | None:
        """Judge a row that equals no sum. Only its label or a formula can make it a total."""
        sums = self.sums
        if self.upwards:
            return None
        if sums.follows_a_total and is_a_rate(line, sums.data[-1]):
            is_sure = any(line.cells[position].endswith("%") for position in line.figures)
            return Verdict(True, "is a rate among the totals", is_doubtful=not is_sure)
        if not (line.says_total or line.style.sums) or (line.is_dated and not layout):
            return None
        is_only_the_word = any(map(says_only_total, line.labels))
        if not sums.data:
            reason = "is called a total, but is not the sum of the rows below it"
            return Verdict(False, reason) if is_only_the_word and not line.is_dated else None
        start = 0 if is_last else sums.latest_block()
        position, value = max(line.figures.items(), key=lambda pair: (pair[0] > 0, abs(pair[1])))
        total = sums.sum_from(start, position)
        reason = self._disagreement(line, position, total)
        # Less than one of its own rows is no sum, unless some of them are negative.
        largest = sums.largest(start, position)
        could_be_sum = abs(value) >= largest or abs(total) < largest
        is_large = abs(value) > 1.5 * largest and len(sums.data) > 1
        is_likely = is_only_the_word or bool(self.covered) or (is_last and is_large)
        is_footer = is_only_the_word and is_last and len(line.labels) == 1
        if is_footer and could_be_a_name(line.labels[0]) and not self.covered:
            # Far from the sum, and with no missing figure to explain it, it may be a vendor.
            is_explained = self.lacks_figures and abs(value) > abs(total)
            is_footer = is_explained or abs(value - total) <= _NEAR * abs(total)
        is_set_off = is_footer or (layout >= SLIGHT and is_likely)
        if layout >= CLEAR or (is_set_off and could_be_sum):
            return Verdict(True, reason, is_doubtful=True)
        if is_large or sums.is_near_a_total or (could_be_sum and (layout or is_only_the_word)):
            return Verdict(False, reason)
        return Verdict(False, reason) if is_only_the_word and is_last else None

    def _disagreement(self, line: Line, position: int, total: float) -> str:
        name = self.names[position] or f"column {position + 1}"
        if isnan(total):  # The column's sum was not kept.
            return "is called a total"
        cells = (line.cells[position], self.sums.data[-1].cells[position])
        places = max(found.places for cell in cells if (found := figure(cell, self.kinds.mark)))
        if abs(total - round(total, places)) > 1e-6:
            places = max(places, 2)
        return (
            f"gives {line.cells[position]} for {name},"
            f" but the rows add up to {plain_number(total, places)}"
        )
