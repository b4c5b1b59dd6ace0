"""The printed links, in a real browser."""

import re
import shutil

from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def test_the_links_lead_to_a_comparison_and_the_report_in_a_copied_project(
    shared_folder, trained, no_store, cli, processes, tmp_path
):
    shutil.copytree(shared_folder, no_store, dirs_exist_ok=True)
    [copied_report] = no_store.glob(f"mlruns/*/{trained.run_id}/artifacts/report.html")
    copied_report.write_bytes(copied_report.read_bytes().replace(b" won", b" won in the copy"))
    chromium = processes.program("chromium")
    first, second = trained.leaderboard["candidate"][:2]
    expect.set_options(timeout=60_000)
    with processes.serving("flexemble", "ui") as site, sync_playwright() as playwright:
        assert "running already" in cli("ui", "--port", site.rpartition(":")[2]).err
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 680})
        page.route(lambda url: not url.startswith(site), lambda route: route.abort())

        page.goto(trained.link.replace("http://127.0.0.1:5000", site))
        expect(page.get_by_text("rmse - lower is better").first).to_be_in_viewport()
        gap = trained.leaderboard["gap_percent"][1]
        for position, name in enumerate((f"{first} (winner)", f"{second} ({gap:+.2f}%)")):
            row = page.get_by_role("row").filter(
                has=page.get_by_role("link", name=name, exact=True)
            )
            expect(row).to_have_attribute("row-index", str(position))
            row.get_by_role("checkbox", name="row selection").check()
        page.screenshot(path=tmp_path / "candidates.png")
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text(re.compile("Comparing 2 Runs"))).to_be_visible()
        expect(page.get_by_text("standard_error").first).to_be_attached()
        page.screenshot(path=tmp_path / "comparison.png")

        page.goto(trained.report_link.replace("http://127.0.0.1:5000", site))
        report = page.frame_locator("iframe")
        expect(report.get_by_role("heading", level=1)).to_contain_text(f"{first} won in the copy")
        expect(report.locator("#leaderboard tr")).to_have_count(len(trained.leaderboard) + 1)
        page.screenshot(path=tmp_path / "report.png")
        browser.close()
