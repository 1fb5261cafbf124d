from milepost.access.throttle import Throttle, network_of

SECOND = 10**6


def test_a_window_starts_at_the_first_attempt_and_a_refund_takes_one_back():
    throttle = Throttle(2, 60)
    throttle.count("a", 0)
    throttle.count("a", 10 * SECOND)
    assert [throttle.seconds_to_wait("a", now) for now in (10 * SECOND, 60 * SECOND - 1, 60 * SECOND)] == [50, 1, 0]
    assert throttle.seconds_to_wait("b", 10 * SECOND) == 0
    throttle.refund("a")
    assert throttle.seconds_to_wait("a", 10 * SECOND) == 0
    throttle.count("a", 61 * SECOND)
    throttle.count("a", 62 * SECOND)
    assert throttle.seconds_to_wait("a", 62 * SECOND) == 59


def test_memory_is_bounded_and_freed():
    throttle = Throttle(1, 60, capacity=100)
    for number in range(1000):
        throttle.count(str(number), number)
    assert len(throttle) == 100 and throttle.seconds_to_wait("999", 1000)
    throttle.count("later", 61 * SECOND)
    assert len(throttle) == 1


def test_one_host_is_one_address():
    assert network_of("2001:db8::1") == network_of("2001:db8::ffff:2") != network_of("2001:db8:0:1::1")
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1") != network_of("::ffff:192.0.2.2")
