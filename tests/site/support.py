"""Build a site from files given as text, and open its pages."""

import io
from contextlib import chdir, redirect_stderr, redirect_stdout

from playwright.sync_api import expect

from cltools.cli.main import main

expect.set_options(timeout=20_000)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")


def docs(folder, *words):
    """The status and everything printed."""
    printed = io.StringIO()
    with chdir(folder), redirect_stdout(printed), redirect_stderr(printed):
        return main(["docs", *map(str, words)]), printed.getvalue()


def site_of(folder, files, *words):
    write(folder / "project", files)
    status, printed = docs(folder, "project", "--out", "site", *words)
    assert status == 0, printed
    return folder / "site"


def contents(site):
    files = (path for path in site.rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in files}


def visit(page, site, name, address=""):
    page.goto("about:blank")
    page.goto(f"{(site / 'files' / name).as_uri()}.html#{address}")
    page.wait_for_selector("body[data-variant]")


def word(page, line, text, nth=0):
    return page.locator(f"#L{line} > a:not(.no)").get_by_text(text, exact=True).nth(nth)


def destination(page, line, text, nth=0):
    """Where a name links to, as `file:line` or `file:element`. None if it has no link."""
    return word(page, line, text, nth).evaluate(
        """anchor => {
            if (!anchor.href) return null;
            const { line, at } = parseAddress(anchor.hash);
            return `${anchor.pathname.split("/").pop().replace(".html", "")}:${at ?? line ?? ""}`;
        }"""
    )


def inactive(page):
    return page.eval_on_selector_all(
        "#source .inactive", "all => all.map(line => +line.id.slice(1))"
    )
