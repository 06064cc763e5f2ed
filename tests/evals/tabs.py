"""One tab in Chromium or in Firefox, behind the few things that a reader does. Keys and clicks are real input."""

import contextlib
import gc
import shutil

KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011"}
KEYS |= {"ArrowUp": "\ue013", "ArrowDown": "\ue015"}


class Tab:
    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(given)].map((each) => each.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector, index=0):
        script = "return document.querySelectorAll(given[0])[given[1]].getBoundingClientRect().toJSON()"
        return self.run(script, [selector, index])

    def is_in_view(self, selector):
        return 0 <= self.box(selector)["top"] < self.run("return innerHeight")

    def focused(self):
        return self.run("return document.activeElement.id || document.activeElement.textContent")

    def settle(self):
        """Let the page handle the events that are on their way."""
        self.run("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, address):
        self.goto("about:blank")
        self.goto(address)


class ChromiumTab(Tab):
    def __init__(self, page):
        self._page = page
        self.events = []
        """What it logged or asked for, beside the page itself."""
        page.on("pageerror", lambda error: self.events.append(error))
        page.on("console", lambda message: self.events.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or self.events.append(request.url))
        self.goto = page.goto
        self.back = page.go_back

    def run(self, script, given=None):
        return self._page.evaluate(f"(given) => {{ {script} }}", given)

    def click(self, selector, index=0):
        self._page.locator(selector).nth(index).click()

    def press(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def screenshot(self):
        return self._page.screenshot()


class FirefoxTab(Tab):
    def __init__(self, driver):
        self._driver = driver
        self.goto = driver.navigate
        self.back = driver.go_back

    @property
    def events(self):
        """The errors of pages since this was last asked."""
        script = """const all = Services.console.getMessageArray().map((each) => each.message);
            Services.console.reset();
            return all.filter((text) => text.includes("report.html") && text.includes("Error"));"""
        with self._driver.using_context("chrome"):
            return self._driver.execute_script(script)

    def run(self, script, given=None):
        return self._driver.execute_script(f"const given = arguments[0]; {script}", [given])

    def click(self, selector, index=0):
        self._driver.find_elements("css selector", selector)[index].click()

    def press(self, *keys):
        actions = self._driver.actions.sequence("key", "keyboard")
        for key in keys:
            actions.key_down(KEYS.get(key, key)).key_up(KEYS.get(key, key))
        actions.perform()

    def resize(self, width, height):
        """A window cannot be as narrow as a phone, but the page's area in it can."""
        self._driver.set_window_rect(width=max(width, 600), height=height + 100)
        with self._driver.using_context("chrome"):
            self._driver.execute_script(f"gBrowser.selectedBrowser.style.maxWidth = '{width}px'")
        self.settle()

    def screenshot(self):
        return self._driver.screenshot(format="binary", full=False)


@contextlib.contextmanager
def firefox_tab(folder):
    """Playwright drives only its own build of Firefox, so the stock one is driven through Mozilla's Marionette."""
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Firefox is not installed"
    # No name resolves and no proxy is used, so the browser cannot call home.
    offline = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
    driver = Marionette(bin=program, port=0, headless=True, prefs=offline, gecko_log=str(folder), workspace=str(folder))
    try:
        driver.start_session()
        yield FirefoxTab(driver)
    finally:
        driver.cleanup()
        gc.collect()  # Left to the interpreter's exit, the profile's clean-up prints tracebacks.
