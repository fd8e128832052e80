import random
import threading
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from plans import shares
from plans.errors import Interrupted
from plans.shares import Limit, Shares


class Desk:
    """Notes who was given a place, in order."""

    def __init__(self, usual, spare=0):
        self.shares, self.served = Shares(Limit(usual, spare)), []

    def ask(self, who, times=1):
        for _ in range(times):
            self.shares.ask(who, partial(self.served.append, who))


def test_one_person_gets_the_usual_places_and_no_more():
    desk = Desk(3, spare=2)
    desk.ask("ada", 10)
    assert desk.served == ["ada"] * 3


def test_others_get_the_spare_places_at_once_and_a_few_each():
    desk = Desk(3, spare=2)
    desk.ask("ada", 10)
    for who in ("bo", "cy", "di"):
        desk.ask(who, 5)
    assert desk.served[3:] == ["bo", "cy"]


def test_a_free_place_goes_to_whoever_holds_fewest():
    desk = Desk(3)
    desk.ask("ada", 10)
    desk.ask("bo", 10)
    desk.shares.give_back("ada")
    assert desk.served[-1] == "bo"


def test_people_take_turns_at_a_single_place():
    desk = Desk(1)
    for who in ("ada", "bo", "cy"):
        desk.ask(who, 3)
    for _ in range(6):
        desk.shares.give_back(desk.served[-1])
    assert desk.served[1:] == ["ada", "bo", "cy"] * 2


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=12)
    monkeypatch.setattr(shares, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_of_one_persons_work_what_began_first_goes_first(clock):
    desk = Desk(1)
    desk.ask("ada")
    for began in (11, 9, 10):
        desk.shares.ask("ada", partial(desk.served.append, began), since=began)
    for _ in range(3):
        desk.shares.give_back("ada")
    assert desk.served[1:] == [9, 10, 11]


def test_old_work_does_not_overtake_what_has_waited_long(clock):
    desk = Desk(1)
    desk.ask("ada")
    desk.shares.ask("ada", partial(desk.served.append, "new"))
    clock.now += 6
    desk.shares.ask("ada", partial(desk.served.append, "old"), since=1)
    desk.shares.give_back("ada")
    assert desk.served[1:] == ["new"]


def test_old_work_does_not_go_before_another_persons(clock):
    desk = Desk(1)
    desk.ask("ada")
    for who, began in [("ada", 9), ("ada", 10), ("bo", 11)]:
        desk.shares.ask(who, partial(desk.served.append, who), since=began)
    for _ in range(3):
        desk.shares.give_back(desk.served[-1])
    assert desk.served[1:] == ["ada", "bo", "ada"]


def test_whoever_gives_up_waiting_is_given_no_place_later():
    desk = Desk(1)
    desk.ask("ada")
    with pytest.raises(Interrupted), desk.shares.place(lambda: True):
        pass
    desk.shares.give_back("ada")
    desk.ask("bo")
    assert desk.served == ["ada", "bo"]


def test_a_place_is_given_back_after_an_error():
    desk = Desk(1)
    with pytest.raises(KeyError), desk.shares.place(threading.Event().is_set):
        raise KeyError
    desk.ask("bo")
    assert desk.served == ["bo"]


@pytest.mark.parametrize("seed", range(5))
def test_no_limit_is_passed_and_nobody_without_a_place_waits_beside_a_free_one(seed):
    chance, asked, returned = random.Random(seed), Counter(), Counter()
    usual, spare = chance.randint(1, 5), chance.randint(0, 8)
    desk = Desk(usual, spare)
    for _ in range(500):
        who = chance.choice("abcd")
        if desk.served.count(who) > returned[who] and chance.random() < 0.5:
            returned[who] += 1
            desk.shares.give_back(who)
        else:
            asked[who] += 1
            desk.ask(who)
        held, waiting = Counter(desk.served) - returned, asked - Counter(desk.served)
        assert held.total() <= usual + spare
        assert max(held.values(), default=0) <= max(usual, spare // 4)
        assert held.total() >= usual or not waiting
        assert held.total() == usual + spare or all(held[each] for each in waiting)
