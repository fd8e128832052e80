import pytest

from benchmarks.kills import run_benchmark

pytestmark = pytest.mark.usefixtures("needs_server")


@pytest.mark.timeout(600)
def test_ten_kills_lose_nothing_and_repeat_nothing(tmp_path):
    report = run_benchmark(tmp_path, kills=10, seed=1)
    assert report.failures() == []
    assert report.kills == 10
    assert report.kills_in_the_gap >= 3
    assert len(report.firings) == 12


def test_without_the_intent_record_mail_is_repeated(tmp_path):
    report = run_benchmark(tmp_path, kills=1, seed=1, intent_record=False)
    assert "arrived 2 times" in report.failures()[0]
