"""A small built site with one of each thing that a report has to show."""

HOSTILE = "</script><img src=x onerror=alert(1)>"
FORMULA = "=1+1"
TOOLS = ["anvil", "brace", "chisel", "drill", "easel", "file"]

_MENU = '<nav><a href="/">Home</a> <a href="/tools/">Tools</a></nav>'
_FOOTER = '<footer><a href="/terms.html">Terms</a></footer>'
# It is relative, so it leads to another missing page from each tool's folder.
_ORDER = '<nav><a href="order.html">Order</a></nav>'


def write_site(folder, files):
    for name, html in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(html, "utf-8")
    return folder


def build_shop(folder, *, is_old=False):
    def page(title, *lines):
        head = f'<!doctype html><meta charset="utf-8"><title>{title} | Shop</title>{_MENU}'
        return "\n".join([head, "<main>", *lines, "</main>", _FOOTER])

    def says(href, words):
        return f'<p>Please read about <a href="{href}">{words}</a> before you buy.</p>'

    # Three authors have made the same slip in their own sentences, which is no template's doing.
    lines = {tool: [says("/old-prices.html", "our prices")] for tool in TOOLS[:3]}
    lines["drill"] = [says("/gone.html", "a sale") if is_old else says("/café.html", FORMULA)]
    lines["easel"] = ["<p>Keep the Sharpening Guide at hand when you use this one.</p>"]
    lines["file"] = [says("/guide.html#stonse", "stones"), says("javascript:alert(1)", "this")]
    files = {
        "index.html": page("Welcome", says("/guide.html", "Sharpening Guide")),
        "guide.html": page(
            "Sharpening Guide",
            '<h1>Sharpening Guide</h1><h2 id="stones">Stones</h2><img src="/stone.png">',
        ),
        "tools/index.html": page("Tools", *(says(f"{tool}/", f"the {tool}") for tool in TOOLS)),
        "lonely.html": page(HOSTILE.replace("<", "&lt;")),
    }
    for tool in TOOLS:
        files[f"tools/{tool}/index.html"] = page(tool.title(), *lines[tool], _ORDER)
    return write_site(folder, files)
