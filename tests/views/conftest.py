import pytest

from bench import browser


@pytest.fixture(scope="module")
def chromium():
    if not browser.chromium():
        pytest.skip("no Chromium: install it, or set GRAVIMETER_BROWSER")
    with browser.launched() as launched:
        yield launched


@pytest.fixture
def page(chromium):
    with browser.tab(chromium) as opened:
        yield opened
        assert opened.errors == []


@pytest.fixture
def phone(chromium):
    with browser.tab(chromium, phone=True) as opened:
        yield opened
        assert opened.errors == []
