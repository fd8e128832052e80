from plans.actions.inbox import waiting_for
from plans.models import Policy
from tests.support.notices import send_due
from tests.support.plans import calc, mail


def test_a_decision_is_not_listed_or_mailed_to_somebody_barred_from_it(
    api, ada, person, smtp, settings
):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    Policy.objects.create(second_person=True)
    ada.wants_mail = True
    ada.save()
    bob = person("bob", wants_mail=True)
    api.post(f"/runs/{api.start(mail())['id']}/shares", username="bob", access="review")
    send_due()
    assert waiting_for(ada) == []
    assert len(waiting_for(bob.user)) == 1
    assert smtp.envelopes == [["bob@example.com"]]


def test_a_decision_that_lets_nothing_write_stays_with_its_owner(api, ada):
    Policy.objects.create(second_person=True)
    api.start(calc("a"))
    assert len(waiting_for(ada)) == 1
