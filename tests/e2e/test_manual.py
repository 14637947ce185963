"""The manual's links lead somewhere, and so do the code's references to it."""

import re

from harness import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
SOURCE_FOLDERS = ["base", "bpf", "clr", "cmake", "eventpipe", "packaging", "perfmap", "tests",
                  "tools", "usdt", "user"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [(page.name, target.name, anchor) for page in PAGES for target, anchor in links(page)
              if not target.exists() or anchor and anchor not in anchors(target)]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_pages_that_the_code_names_exist():
    files = [REPOSITORY / "CMakeLists.txt",
             *(file for folder in SOURCE_FOLDERS for file in (REPOSITORY / folder).rglob("*"))]
    named = {name.decode() for file in files if file.is_file() and file.suffix != ".pyc"
             for name in re.findall(rb"\bdocs/[\w/-]+\.md", file.read_bytes())}
    assert named
    assert not [name for name in named if not (REPOSITORY / name).exists()]
