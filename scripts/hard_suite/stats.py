"""Statistics: each goal names its method, so that it has one answer."""

import math
import random
from datetime import date, timedelta
from statistics import correlation, covariance, linear_regression, mean, variance

from scripts.hard_suite.common import TODAY, Task, figure, table


def tasks() -> list[Task]:
    dice = random.Random(11)
    return [*_prices(dice), _carriers(dice), _checkout(dice), _survey(dice), _retention(dice)]


def _prices(dice: random.Random) -> list[Task]:
    weeks = []
    for n in range(60):
        price = round(dice.uniform(18, 30), 2)
        # Advertising goes up with the price, and hides part of its effect.
        spend = round(40 * price + dice.uniform(-250, 250))
        units = round(900 - 24 * price + 0.3 * spend + dice.uniform(-40, 40))
        weeks.append((date(2025, 9, 1) + timedelta(weeks=n), price, spend, units, n % 11 == 5))
    rows = [(*w[:3], w[3] // 4, "yes") if w[4] else (*w[:4], "no") for w in weeks]
    file = table("weekly_sales.csv", "week,price,ad_spend,units,out_of_stock", rows)
    p, a, u = zip(*(week[1:4] for week in weeks if not week[4]), strict=True)
    slope = (covariance(p, u) * variance(a) - covariance(a, u) * covariance(p, a)) / (
        variance(p) * variance(a) - covariance(p, a) ** 2
    )
    recent = [week for week in weeks if not week[4] and week[0].year == 2026]
    logs = [math.log(week[1]) for week in recent], [math.log(week[3]) for week in recent]
    return [
        Task(
            "How do weekly units change when the price goes up by 1, with ad spend held constant?"
            " Use a linear regression, leaving out the weeks when we ran out of stock. I only need"
            " the coefficient, with its sign, to two decimals.",
            [file],
            figure(slope, 0.006),
        ),
        Task(
            "What is our price elasticity of demand, from a log-log fit of units on price alone?"
            " Use this year's weeks in which we had stock. Just the elasticity, with its sign, to"
            " three decimals.",
            [file],
            figure(linear_regression(*logs).slope, 0.0006),
        ),
    ]


def _two_sided_p(t: float, freedom: float) -> float:
    """Student's density, integrated by the midpoint rule."""
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    width = abs(t) / 10_000
    heights = (
        (1 + ((n + 0.5) * width) ** 2 / freedom) ** (-(freedom + 1) / 2) for n in range(10_000)
    )
    return 1 - 2 * scale / math.sqrt(freedom * math.pi) * width * sum(heights)


def _carriers(dice: random.Random) -> Task:
    rows, days = [], dict[str, list[int]]()
    for n in range(130):
        carrier = dice.choice(("Swiftline", "Swiftline", "Parcelway", "Roadrunner"))
        taken = dice.randint(2, 5) + (0 if carrier == "Swiftline" else dice.randint(-1, 2))
        sent, is_delivered = TODAY - timedelta(dice.randint(10, 90)), dice.random() < 0.92
        rows.append((f"P{n + 100}", carrier, sent, sent + timedelta(taken) if is_delivered else ""))
        if is_delivered:
            days.setdefault(carrier, []).append(taken)
    a, b = days["Swiftline"], days["Parcelway"]
    va, vb = variance(a) / len(a), variance(b) / len(b)
    freedom = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1))
    return Task(
        "Do Swiftline and Parcelway really differ in the days from shipping to delivery? Run a"
        " two-sided t-test that doesn't assume equal variances, and give me just the p-value, to"
        " four decimals.",
        [table("parcels.csv", "parcel,carrier,shipped_on,delivered_on", rows)],
        figure(_two_sided_p((mean(a) - mean(b)) / math.sqrt(va + vb), freedom), 0.00006),
    )


def _checkout(dice: random.Random) -> Task:
    rows, bought = [], dict[str, list[bool]]()
    for n in range(180):
        variant = dice.choice("AB")
        chance = 0.14 if variant == "A" else 0.16
        sessions = [dice.random() < chance for _ in range(dice.choice((1, 1, 2, 3)))]
        rows += [(f"V{n + 1000}", variant, int(each)) for each in sessions]
        bought.setdefault(variant, []).append(any(sessions))
    dice.shuffle(rows)
    a, b = bought["A"], bought["B"]
    pooled = mean(a + b)
    z = (mean(a) - mean(b)) / math.sqrt(pooled * (1 - pooled) * (1 / len(a) + 1 / len(b)))
    sessions_file = [(f"S{n + 1}", *row) for n, row in enumerate(rows)]
    return Task(
        "We split visitors between two checkouts. Does the share of visitors who ever bought differ"
        " between A and B? Use a chi-square test without continuity correction, and give just the"
        " p-value, to four decimals.",
        [table("checkout_sessions.csv", "session,visitor,variant,purchased", sessions_file)],
        figure(math.erfc(abs(z) / math.sqrt(2)), 0.00006),
    )


def _ranks(values: list[int]) -> list[float]:
    """Ties share the mean of their places."""
    return [sum(v < each for v in values) + (values.count(each) + 1) / 2 for each in values]


def _survey(dice: random.Random) -> Task:
    rows, waits, ratings = [], [], []
    for n in range(110):
        wait, channel = dice.choice((1, 2, 2, 3, 4, 6, 9, 15, 40)), dice.choice(("phone", "chat"))
        rating = max(1, min(5, round(5 - math.log(wait) * 0.7 + dice.uniform(-1.6, 1.2))))
        is_rated = dice.random() < 0.85
        rows.append((n + 1, channel, wait, rating if is_rated else ""))
        if is_rated and channel == "phone":
            waits.append(wait)
            ratings.append(rating)
    return Task(
        "On the phone, do people who wait longer rate us lower? Give just Spearman's correlation,"
        " with its sign, to three decimals.",
        [table("support_survey.csv", "contact,channel,wait_minutes,rating", rows)],
        figure(correlation(_ranks(waits), _ranks(ratings)), 0.0006),
    )


def _retention(dice: random.Random) -> Task:
    rows, spans = [], []
    for n in range(140):
        age, life = dice.randint(20, 420), dice.randint(10, 520)
        began, has_left = TODAY - timedelta(age), life < age
        rows.append((f"U{n + 1}", began, began + timedelta(life) if has_left else ""))
        spans.append((min(age, life), has_left))
    share = 1.0
    for day in range(181):
        share *= 1 - spans.count((day, True)) / sum(days >= day for days, _ in spans)
    return Task(
        "What percentage of subscribers stay with us for more than 180 days? Many joined recently"
        " and are still subscribed today, so use the Kaplan-Meier estimate. Just the percentage, to"
        " one decimal.",
        [table("subscriptions.csv", "subscriber,started_on,cancelled_on", rows)],
        figure(share * 100, 0.06),
    )
