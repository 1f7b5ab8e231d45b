"""The address check, as a pure function: nothing here opens a socket."""

import pytest

from tenon_model.errors import BootError
from tenon_outbound.errors import OutboundError
from tenon_outbound.policy import OutboundPolicy, address_of
from tenon_outbound.requests import Request, Target
from tenon_server.settings import Settings

NOT_PUBLIC = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.0.0.9 192.0.2.1
192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1
::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00::1 fe80::1 fec0::1 ff0e::1"""


def allows(setting, address, host="name.test"):
    return OutboundPolicy.parse(setting).allows(host, address_of(address))


def test_the_default_allows_public_addresses_and_no_other():
    assert Settings.read({}).outbound == OutboundPolicy.parse("public")
    assert [address for address in NOT_PUBLIC.split() if allows("public", address)] == []
    assert all(allows("public", each) for each in ("93.184.216.34", "2606:2800::1", "::ffff:5db8:1", "64:ff9b::5db8:1"))


def test_a_list_allows_only_its_hosts_and_networks():
    listed = " ERP.internal., 10.1.0.0/16 ,[::1],"
    assert allows(listed, "192.168.0.9", "erp.internal")
    assert allows(listed, "10.1.2.3")
    assert allows(listed, "::1")
    assert not allows(listed, "192.168.0.9", "my.erp.internal")
    assert not allows(listed, "10.2.0.1")
    assert not allows(listed, "93.184.216.34")
    assert allows(f"public,{listed}", "93.184.216.34")
    assert not allows("off", "93.184.216.34")


@pytest.mark.parametrize(
    ("setting", "host", "looked_up"),
    [
        ("off", "name.test", False),
        ("127.0.0.1", "name.test", False),
        ("127.0.0.1", "localhost", True),
        ("other.test", "name.test", False),
        ("name.test", "name.test.", True),
        ("10.0.0.0/8", "name.test", True),
        ("public", "name.test", True),
        ("public", "localhost", False),
    ],
)
def test_a_name_is_looked_up_only_if_the_answer_could_allow_it(setting, host, looked_up):
    assert OutboundPolicy.parse(setting).may_allow(host) is looked_up


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"OS_OUTBOUND": each}
            for each in (",", "off,a.test", "https://a.test", "a.test:80", "10.0.0.1/8", "10.1", "*")
        ),
        {"OS_SMTP_URL": "smtp://mail.test"},
        {"OS_SMTP_URL": "http://me:hunter2@mail.test", "OS_EMAIL_FROM": "a@b.test"},
        {"OS_SMTP_URL": "smtp://me:hunter2/x@mail.test", "OS_EMAIL_FROM": "a@b.test"},
        {"OS_EMAIL_FROM": "a@b.test, c@d.test"},
        *({"OS_PUBLIC_URL": each} for each in ("app.test", "https://me:hunter2@app.test", "https://app.test/?a")),
    ],
)
def test_a_setting_that_cannot_be_used_stops_the_boot(settings):
    with pytest.raises(BootError, match=next(iter(settings))) as caught:
        Settings.read(settings)
    assert "hunter2" not in str(caught.value)


def test_a_url_is_taken_apart_once():
    target = Target.parse(" HTTPS://me:p%40ss@Straße.test:443/a b/é?q=1#part")
    assert target == Target("https", "xn--strae-oqa.test", 443, "/a%20b/%C3%A9?q=1", "me:p@ss")
    assert Target.parse("http://[::1]:81").origin == "http://[::1]:81"


@pytest.mark.parametrize(
    "parts",
    [
        ("GET", "file:///notes"),
        ("GET", "name.test/path"),
        ("GET", "http://"),
        ("GET", "http://name.test:99999/"),
        ("CONNECT", "http://name.test"),
        ("GET", "http://name.test", {"X-Name": "a\r\nX-Other: b"}),
        ("GET", "http://name.test", {"X Name": "a"}),
        ("GET", "http://name.test", {"content-Length": "0"}),
    ],
)
def test_a_request_that_could_never_be_sent_cannot_be_made(parts):
    with pytest.raises(OutboundError) as caught:
        Request(*parts)
    assert caught.value.permanent
