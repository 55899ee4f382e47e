"""Pure decisions: nothing here opens a connection."""

from ipaddress import ip_address

import pytest

from workflows_app.core.access.addresses import AllowList, address_objection

EVERYTHING = "0.0.0.0/0,::/0,public,example.test,169.254.0.0/16"


def objection(host, address, allowed):
    allow_list = None if allowed is None else AllowList.parse(allowed.split(","))
    return address_objection(host, ip_address(address), allow_list)


@pytest.mark.parametrize("allowed", [None, EVERYTHING])
@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "fe80::1%eth0",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:a9fe:a9fe::",
        "fd00:ec2::254",
        "100.100.100.200",
        "224.0.0.1",
    ],
)
def test_link_local_and_metadata_addresses_are_never_allowed(address, allowed):
    assert "never allowed" in objection("example.test", address, allowed)


@pytest.mark.parametrize(
    ("host", "address", "allowed"),
    [
        ("localhost", "127.0.0.1", None),
        ("db.internal", "10.0.0.1", None),
        ("example.test", "8.8.8.8", "public"),
        ("db.internal", "10.0.0.1", "10.0.0.0/8"),
        ("db.internal", "::ffff:10.0.0.1", "10.0.0.1"),
        ("DB.internal.", "10.0.0.1", "db.Internal"),
        ("a.b.internal", "fd12::1", "*.internal"),
        ("localhost", "::1", "localhost"),
        ("example.test", "127.0.0.1", "127.0.0.0/8"),
    ],
)
def test_allowed(host, address, allowed):
    assert objection(host, address, allowed) == ""


@pytest.mark.parametrize(
    ("host", "address", "allowed"),
    [
        ("db.internal", "10.0.0.1", "public"),
        ("db.internal", "100.64.0.1", "public"),
        ("db.internal", "64:ff9b::a00:1", "public"),
        ("example.test", "8.8.8.8", "10.0.0.0/8,other.test"),
        ("notinternal", "10.0.0.1", "*.internal"),
        ("x.db.internal", "10.0.0.1", "db.internal"),
        ("public", "10.0.0.1", "public"),
        ("example.test", "127.0.0.2", "127.0.0.1"),
        ("example.test", "127.0.0.1", "localhost"),
        *(
            ("example.test", each, EVERYTHING)
            for each in ("127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")
        ),
    ],
)
def test_refused_on_a_shared_server(host, address, allowed):
    assert "not in PULLCORD_ALLOWED_ADDRESSES" in objection(host, address, allowed)


@pytest.mark.parametrize("entry", ["http://example.test", "example.test:80", "10.0.0.1/8", "10.0.0", "*"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match="is not a host name") as caught:
        AllowList.parse([entry])

    assert entry in str(caught.value)
