"""Wait for a condition that has no event to subscribe to."""

import time

POLL_INTERVAL_SECONDS = 0.05


def wait_until(get_value, description, timeout_seconds=60):
    """Call `get_value` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        if value := get_value():
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_seconds} s for {description}")
        time.sleep(POLL_INTERVAL_SECONDS)
