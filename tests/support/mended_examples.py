"""What a good replanner says to each shipped example's surprise.

Each lists the steps that run beside the failing one, since the hold may have come before they began.
"""

import json

from plans.examples import catalogue
from plans.language.values import dumps
from tests.support.plans import calc, sql


def _plan_of(slug):
    plan = json.loads(dumps(catalogue()[slug].plan))
    return {step["id"]: step for step in plan["steps"]}, plan.get("answer", "")


def _revise(reason, *steps, **document):
    return {"verdict": "revise", "reason": reason, "plan": {"steps": list(steps), **document}}


def with_id_mapping():
    steps, answer = _plan_of("vendor_spend")
    lookup = sql("ids", "SELECT erp_id, contract_id FROM vendor_aliases", title="Map vendor ids")
    arguments = steps["reconcile"]["arguments"]
    arguments["tables"]["ids"] = "ids"
    arguments["query"] = arguments["query"].replace(
        "LEFT JOIN terms ON terms.contract_id = net.vendor_id",
        "LEFT JOIN ids ON ids.erp_id = net.vendor_id\nLEFT JOIN terms ON terms.contract_id = coalesce(ids.contract_id, net.vendor_id)",
    )
    reason = "The ERP calls two vendors V-104 and V-377. vendor_aliases.csv has their contract ids."
    rest = [steps[name] for name in ("reconcile", "balance", "report", "workbook")]
    return _revise(reason, lookup, *rest, answer=answer)


def with_the_difference_flagged():
    steps, answer = _plan_of("denver_flight")
    del steps["search"]["check"], steps["search"]["expect"]
    params = {"price": "{{ search.rows[0].price }}", "budget": "{{ inputs.budget }}"}
    over = calc("over", "price - budget", params, title="Work out the difference")
    flag = " That is {{ money(over.value, '$') }} over the budget."
    steps["mail"]["arguments"]["body"] += flag
    reason = "Nothing costs under $600. Book the cheapest, and flag the difference."
    return _revise(
        reason,
        steps["search"],
        steps["manager"],
        over,
        steps["book"],
        steps["mail"],
        answer=answer + flag,
    )


def with_another_source():
    steps, _ = _plan_of("sneaker_launch")
    steps["prices"]["arguments"]["source"] = "pricewatch"
    return _revise("The first source is down.", *steps.values())


MENDS = {
    "vendor_spend": with_id_mapping,
    "denver_flight": with_the_difference_flagged,
    "sneaker_launch": with_another_source,
}
