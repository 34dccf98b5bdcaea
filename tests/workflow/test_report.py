import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from project import MARKUP, STUDY

from roleprobe.report.pages import latex_text

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium")
def test_the_report_in_a_browser(finished):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append("dialog"), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((finished.folder / "results/index.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("link", name="tiny on sums").click()
        page.wait_for_load_state()

        summary = (finished.folder / STUDY / "summary.md").read_text()
        answers = page.locator(".verdict, .advice").all_inner_texts()
        assert len(answers) == 4 and all(answer in summary for answer in answers)
        assert page.locator("img:visible").count() == 1
        folded = page.locator("details table").first
        assert not folded.evaluate("(table) => table.checkVisibility()")
        page.emulate_media(media="print")
        assert folded.evaluate("(table) => table.checkVisibility()")
        page.emulate_media(media="screen")
        page.locator(".verdict .term").first.click()
        assert page.inner_text(":target dt") == "verdict"

        page.locator("details").evaluate_all("(all) => all.forEach((one) => { one.open = true; })")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert (
            page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)")
            == [True] * 8
        )
        hidden_widths = page.locator(".scroll").evaluate_all(
            "(boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth)"
        )
        assert len(hidden_widths) > 5 and not any(hidden_widths), "every table fits a phone"

        targets = page.locator("a[href^='#']").evaluate_all(
            "(links) => links.map((link) => document.querySelectorAll(link.hash).length)"
        )
        assert len(targets) > 40 and set(targets) == {1}

        page.get_by_role("link", name="errors.html").click()
        page.wait_for_load_state()
        assert page.locator("main > p, td").get_by_text("<i>odd").count() == 1
        page.select_option("#caught", "")
        page.click("#more")
        cases = page.locator(".case")
        everything = cases.all_inner_texts()
        assert len(everything) > 10 and all(text.startswith(MARKUP) for text in everything)
        page.select_option("#order", "verifier")
        ranks = [
            int(text.split("verifier's probe ")[1].split()[0]) for text in cases.all_inner_texts()
        ]
        assert ranks == sorted(ranks, reverse=True)
        page.fill("#search", "<I>EVEN")
        even = sum("<i>even" in text for text in everything)
        assert 0 < even < len(everything) and page.inner_text("#case-count").startswith(
            f"{even} of"
        )
        page.fill("#search", "")
        page.select_option("#caught", "only")
        assert (
            all(text.endswith("probe only") for text in cases.all_inner_texts()) and cases.count()
        )
        browser.close()
    assert not faults
    assert [url.rsplit("/", 1)[1] for url in requests if not url.startswith("data:")] == [
        "index.html",
        "report.html",
        "errors.html",
    ]


@pytest.mark.slow
def test_the_pages_to_share_hold_no_question_or_path(finished):
    for name in (f"{STUDY}/report.html", f"{STUDY}/summary.md", "results/index.html"):
        page = (finished.folder / name).read_text()
        assert not [text for text in ("What is", ".jsonl", "/tmp", "i&gt;odd") if text in page]


def test_text_stays_text_in_latex():
    assert (
        latex_text(r"a_b 5% \input{x} ~")
        == r"a\_b 5\% \textbackslash{}input\{x\} \textasciitilde{}"
    )
