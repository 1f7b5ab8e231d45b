import gzip

import falcon
import httpx
import pytest

from tenon_gateway.pages import add_pages

SCRIPT = b"export default 1;" * 10_000


def serving(static):
    add_pages(app := falcon.App(), static)
    return httpx.Client(transport=httpx.WSGITransport(app), base_url="http://tenon")


@pytest.fixture
def site(tmp_path):
    (assets := tmp_path / "console" / "assets").mkdir(parents=True)
    (assets / "main-1.js").write_bytes(SCRIPT)
    (assets / "main-1.js.gz").write_bytes(gzip.compress(SCRIPT))
    (assets.parent / "index.html").write_text("<html><head><!-- <script> --><script>go()</script></head></html>")
    (tmp_path / "secret").write_text("outside")
    return serving(tmp_path)


def test_every_path_that_is_no_file_gets_the_page_under_its_policy(site):
    assert site.get("/").headers["location"] == "/_console/"
    for path in ("/_console/", "/_console/apps/library", "/_console/index.html", "/_console/%2e%2e/secret"):
        page = site.get(path)
        assert page.text.startswith('<html><head><base href="/_console/">')
        assert page.headers["cache-control"] == "no-cache"
    policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
    assert policy["frame-ancestors"] == "'none'"
    assert "'sha256-5KYv+PUboo5h+0+YAtGRPbwv5d/QxzHslP4YGnUaxRw='" in policy["script-src"]
    assert "'unsafe-inline'" not in policy["script-src"]
    assert not [
        source for sources in policy.values() for source in sources.split() if source[0] != "'" and source[-1] != ":"
    ]


@pytest.mark.parametrize(("accepted", "sent"), [("br, gzip", "gzip"), ("identity", None), ("gzip;q=0, br", None)])
def test_an_asset_is_cached_for_good_and_compressed_for_who_takes_that(site, accepted, sent):
    asset = site.get("/_console/assets/main-1.js", headers={"accept-encoding": accepted})
    assert (asset.content, asset.headers.get("content-encoding")) == (SCRIPT, sent)
    assert asset.headers["content-type"] == "text/javascript"
    assert "immutable" in asset.headers["cache-control"]


def test_a_missing_asset_is_not_found_and_not_cached(site):
    missing = site.get("/_console/assets/main-0.js")
    assert (missing.status_code, missing.headers["cache-control"]) == (404, "no-cache")
    assert site.post("/_console/").status_code == 405


def test_a_build_without_npm_says_what_is_missing(tmp_path):
    site = serving(tmp_path)
    assert [(each.status_code, "npm" in each.text) for each in map(site.get, ["/", "/_console/", "/admin"])] == [
        (200, True),
        (404, True),
        (404, True),
    ]
