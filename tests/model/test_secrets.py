import pytest

from tenon_model import jsontext
from tenon_model.items.secrets import split_secrets, with_secrets, without_secrets
from tenon_model.objects.values import MASK


@pytest.mark.parametrize(
    "config",
    [
        {"password": "s3cret"},
        {"options": {"auth": {"AWS_SESSION_TOKEN": "s3cret"}, "key": "s3cret"}},
        {"credentials": {"user": "u", "phrase": "s3cret"}},
        {"headers": [{"key": "Authorization", "value": "Bearer s3cret"}]},
        {"replicas": ["postgres://u:s3cret@db/app"]},
        {"url": "postgres://u:s3cret@s3cret/s3cret?s3cret#s3cret@db/app"},
        {"url": "postgres://u:s3cret@s3cret@db/app"},
        {"url": "redis://:s3cret@db"},
        {"url": "libsql://db?tls=1&authToken=s3cret"},
        {"url": "libsql://db?token=s3cret&token=s3cret2"},
        {"url": "postgres://db/app?pass%77ord=s3cret"},
        {"url": "postgres://db/app?password=s3cret@s3cret"},
        {"url": "jdbc:sqlserver://db;user=u;password=s3cret"},
        {"dsn": "host=db password = 's3cret; s3cret' user=u"},
        {"dsn": "u:s3cret@tcp(db)/app"},
    ],
    ids=jsontext.dump,
)
def test_a_credential_shows_neither_masked_nor_exported(config):
    body = {"name": "d", "config": config}
    masked, secrets = split_secrets("datasource", body)
    exported, paths = without_secrets("datasource", masked)
    assert "s3cret" in jsontext.dump(secrets)
    assert "s3cret" not in jsontext.dump([masked, exported, paths])
    assert MASK not in jsontext.dump(exported)
    assert paths == list(secrets)
    assert with_secrets("datasource", masked, secrets) == body
    assert without_secrets("datasource", body) == (exported, paths)
    assert split_secrets("datasource", masked) == (masked, dict.fromkeys(secrets, MASK))


def test_a_url_keeps_all_but_its_secrets():
    masked, secrets = split_secrets("datasource", {"url": "postgres://u:one@db:5432/app?token=two&ssl=1"})
    assert masked == {"url": f"postgres://u:{MASK}@db:5432/app?token={MASK}&ssl=1"}
    assert secrets == {"url#password": "one", "url?token": "two"}
    assert without_secrets("datasource", masked)[0] == {"url": "postgres://u@db:5432/app?ssl=1"}


def test_what_is_no_credential_stays():
    config = {"url": "postgres://u@db:5432/app?ssl=1", "filename": ":memory:", "password": "", "useToken": True}
    body = {"name": "d", "config": config, "external": {"credentialsRef": "vault_entry"}}
    assert split_secrets("datasource", body) == (body, {})
    assert split_secrets("seed", {"password": "x"}) == ({"password": "x"}, {})


def test_placeholders_and_names_that_only_look_like_secrets_stay():
    headers = {"Authorization": "Bearer {token}", "Idempotency-Key": "{record.id}", "Accept": "text/csv"}
    nodes = [
        {"id": "call", "config": {"url": "https://example.com/a?token={login.token}&n=1", "headers": headers}},
        {"id": "write", "config": {"fields": {"password": "reset", "key": "a"}}},
    ]
    for kind, body in (
        ("flow", {"nodes": nodes}),
        ("object", {"fields": {"password": {"type": "password"}}, "fieldGroups": [{"key": "main"}]}),
        ("package", {"connectors": [{"actions": [{"key": "send"}], "auth": {"credentialRef": "vault"}}]}),
    ):
        assert split_secrets(kind, body) == (body, {})
