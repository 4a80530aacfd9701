from contextlib import contextmanager

import pytest


@contextmanager
def assert_raises_code(error_type, code, **parameters):
    """Expect a one-line `error_type` with `code`, whose parameters include `parameters`."""
    with pytest.raises(error_type) as raised:
        yield
    diagnostic = raised.value.diagnostic
    assert diagnostic.code == code
    assert {name: diagnostic.parameters[name] for name in parameters} == parameters
    assert "\n" not in diagnostic
