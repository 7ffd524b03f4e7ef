from tests.chaos import plans


def test_nothing_is_lost_or_doubled_when_things_die(data, tmp_path):
    report = plans.run(plans.SHORT, tmp_path, data)
    print(report)
    assert report.passed, str(report)
