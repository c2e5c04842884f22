"""A crawl never logs itself out, and never changes a site."""

import pytest

from harness import Reply, page, redirect
from linkgraph.crawl.actions import acts

LOGIN = ("--header", "Cookie: sid=1")


def actions(scripts):
    return {url for (url,) in scripts.sql("SELECT url FROM Rejected WHERE reason = 'action'")}


@pytest.mark.parametrize(
    ("targets", "without_login", "with_login"),
    [
        (
            """?add-to-cart=1 ?action=delete w?title=A&action=unwatch ?do=logout&x ?Action=Delete
            ?op=delete_post ?_method=DELETE ?remove_item=3 ?logout ?a=1;cmd=remove ?task=user.logout
            ?_wpnonce=1f ?token=ab12 ?csrf_token=1 ?sesskey=x w?title=X&logoutToken=1""",
            True,
            True,
        ),
        (
            """logout guide/logout/ users/sign_out Account/LogOff log-out.php
            wiki/Special:UserLogout d%C3%A9connexion signout.html
            index.php?route=account/logout w?title=Special%3AUserLogout
            posts/3/delete admin/delete_user.php?id=3 cart/add-to-cart/3
            account.logout.do auth.logout deleteuser.php?id=3 cart/add/3""",
            False,
            True,
        ),
        (
            """sql-delete.html blog-outline catalog/outdoor how-to-log-out-of-a-shell
            watch?v=1 login
            ?action=history ?action=edit ?q=delete ?pageToken=ab12 ?announce=1 ?transaction=delete
            deleted-scenes ?token=REDACTED ?mode=model""",
            False,
            False,
        ),
    ],
)
def test_which_urls_act(targets, without_login, with_login):
    for target in targets.split():
        url = f"http://logout.test/{target}"
        assert (acts(url, False), acts(url, True)) == (without_login, with_login), target


def test_a_crawl_with_a_login_does_not_log_itself_out(scripts, serve):
    site = serve({"/": page("/logout", "/a", "/r"), "/r": redirect("/sign_out"), "*": page()})
    notes = scripts.crawl(site.url(), *LOGIN).stderr
    assert "1 action" in notes
    assert "--allow" in notes
    assert set(site.paths) == {"/", "/a", "/r"}
    assert actions(scripts) == {site.url("/logout"), site.url("/sign_out")}


def test_with_no_login_a_path_is_only_a_name_until_one_is_given(scripts, serve):
    site = serve({"/": page("/guide/logout/", "/sql-delete.html"), "*": page("/logout")})
    scripts.crawl(site.url(), "--header", "Accept-Language: en", "--pages", 3, "--order", "breadth")
    assert sorted(site.paths) == ["/", "/guide/logout/", "/sql-delete.html"]
    site.requests.clear()
    scripts.crawl("--refresh", *LOGIN)
    assert sorted(site.paths) == ["/", "/sql-delete.html"]
    assert actions(scripts) == {site.url("/logout")}


def test_markup_and_queries_count_always_and_allow_lifts_the_rule(scripts, serve):
    outside = serve({"*": page()})
    marked = f"""<a href="/m" data-method="DELETE">x</a> <a href="/c" data-confirm="Sure?">x</a>
        <a href="/t" data-turbo-method="post">x</a> <a href="/o" onclick="return confirm('?')">x</a>
        <a href="/post" data-method="delete">Delete</a> <a href="/post">Show</a>
        <a href="/get" data-method="get">x</a> <a href="{outside.url("/m")}" hx-post>x</a>"""
    site = serve({"/": marked + page("/?add-to-cart=1", "/p?action=delete"), "*": page()})
    scripts.crawl(site.url())
    scripts.run("spaudit", "--external", status=None)
    scripts.crawl("--scope", "any")
    assert sorted(site.paths) == ["/", "/get", "/post"]
    assert outside.requests == []
    assert len(actions(scripts)) == 7

    site.requests.clear()
    scripts.crawl("--allow", "p?*=delete", "--allow", site.url("/c"), "--pages", 3)
    assert "--allow p?*=delete" in scripts.crawl("--quiet").stderr
    assert sorted(site.paths) == ["/c", "/p?action=delete"]
    site.requests.clear()
    scripts.crawl("--forget", "allow", "--refresh")
    assert {"/p?action=delete", "/c"}.isdisjoint(site.paths)
    assert "/post" in site.paths


@pytest.mark.parametrize("budget", [1, 9])
def test_marked_links_that_an_earlier_release_took_are_found(scripts, serve, budget):
    site = serve({"/": '<a href="/archive" data-confirm="?">x</a>' + page("/a"), "*": page()})
    scripts.crawl(site.url(), "--allow", "*", "--pages", budget)
    scripts.sql("DELETE FROM Settings WHERE name IN ('rules', 'actions_allowed')")
    site.requests.clear()
    scripts.crawl("--quiet")
    scripts.crawl("--refresh", "--force")
    assert set(site.paths) == {"/", "/a"}
    assert (actions(scripts), scripts.links()) == ({site.url("/archive")}, {("/", "/a")})


@pytest.mark.parametrize("start", ["/?access_token=hush-1234", "/?a=1&api_key=hush-1234"])
def test_a_secret_in_a_start_url_is_sent_but_never_stored_or_printed(scripts, serve, start):
    secret = start.rpartition("?")[2].rpartition("&")[2]
    site = serve(
        {
            start: page(f"/a?{secret}", "/r", body="<p>Your key is hush-1234"),
            f"/a?{secret}": page(),
            "/r": redirect(f"/b?{secret}"),
            f"/b?{secret}": page(),
            "*": Reply(status=401),
        }
    )
    shown = ""
    for options in (["--pages", 1], [], ["--refresh"]):
        result = scripts.crawl(site.url(start), *options)
        shown += result.stdout + result.stderr
    assert sorted(scripts.pages().values()) == ["fetched"] * 3 + ["redirect"]
    site.routes = {"*": Reply(status=401)}
    assert "--auth or --header" in scripts.crawl("--refresh", status=1).stderr
    assert "hush" not in shown + scripts.db.read_text("latin-1")
    assert "Your key is REDACTED" in scripts.run("spquery", "select", "p").stdout


def test_a_secret_that_is_traded_for_a_cookie(scripts, serve):
    site = serve(
        {
            "/?token=hush": redirect("/", **{"Set-Cookie": "sid=1"}),
            "/": lambda handler: page() if handler.headers["Cookie"] else Reply(status=401),
        }
    )
    scripts.crawl(site.url("/?token=hush"))
    assert scripts.pages() == {"/": "fetched"}


def test_a_password_may_hold_a_slash(scripts, serve):
    site = serve({"/a@b": page()})
    result = scripts.crawl(site.url("/a%40b").replace("//", "//me:hu/s?h#@"), status=1)
    assert site.requests[-1].headers["Authorization"] == "Basic bWU6aHUvcz9oIw=="
    assert "hu/" not in result.stdout + result.stderr + scripts.db.read_text("latin-1")
    scripts.crawl(site.url("/a@b"))
    for typed in ("http://me:12/hush@x.invalid/", "ftp://me:hush/x@x.invalid/", "x y?token=hush"):
        assert "hush" not in scripts.crawl(typed, status=2).stderr
