import pytest

from lithier.threads import thread_stream


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_stream_keeps_the_order_and_takes_few_items_ahead(n_jobs):
    taken = []
    items = (taken.append(number) or number for number in range(20))
    for number, square in enumerate(thread_stream(lambda item: item * item, items, n_jobs)):
        assert square == number * number and len(taken) <= number + n_jobs + 1
    assert number == 19


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_error_comes_in_its_turn(n_jobs):
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(thread_stream(lambda item: 6 // item, [1, 2, 0, 3], n_jobs))
    assert results == [6, 3]
