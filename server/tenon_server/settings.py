"""The `OS_*` environment variables. A value that Tenon cannot use stops the boot."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from tenon_model import limits
from tenon_model.errors import BootError
from tenon_model.tenancy import Posture
from tenon_outbound.mail_settings import Mailbox, SmtpServer
from tenon_outbound.oidc_settings import OidcProvider, parse_providers
from tenon_outbound.policy import OutboundPolicy
from tenon_rpc.services import SERVICES, address_variable
from tenon_rpc.tls import Tls

_SECRETS = (
    "OS_PLATFORM_OWNER_PASSWORD",
    "OS_DATABASE_URL",
    "OS_DATABASE_PASSWORD",
    "OS_SECRET_KEY",
    "OS_SERVICE_TOKEN",
    "OS_ACTING_SECRET",
    "OS_SMTP_URL",
    "OS_OIDC_PROVIDERS",
)
_DEFAULT_OPERATOR = "operator@localhost"

Secret = Annotated[str | None, Field(repr=False)]


def _check_replicas(value: str) -> str:
    addresses = [part.strip() for part in value.split(",") if part.strip()]
    for address in addresses:
        match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", address)
        if not match or not 0 < int(match[1]) < 65536:
            raise ValueError(f"{address!r} is not of the form HOST:PORT. Separate replicas with commas")
    return ",".join(dict.fromkeys(addresses))


class Settings(BaseModel):
    """The settings of one command."""

    model_config = ConfigDict(alias_generator=lambda name: f"OS_{name.upper()}", frozen=True, defer_build=True)

    tenancy_posture: Posture = Posture.SINGLE
    platform_owner_email: tuple[str, ...] = ()
    platform_owner_password: Secret = None
    platform_owner_must_change_password: bool = False
    org_limit: Annotated[int, Field(ge=0)] = limits.FOUNDED_ORGANIZATIONS
    workers: Annotated[int | None, Field(ge=1, le=limits.WORKERS)] = None
    database_password: Secret = None
    database_url: Secret = None
    """Holds `database_password` too."""
    database_connections: Annotated[int | None, Field(gt=0)] = None
    secret_key: Annotated[Secret, Field(min_length=32)] = None
    secret_key_file: Path | None = None
    service_token: Annotated[Secret, Field(min_length=32, pattern="^[!-~]+$")] = None
    acting_secret: str = Field(default_factory=lambda: secrets.token_urlsafe(32), min_length=32, repr=False)
    storage_url: str | None = None
    cors_origins: tuple[str, ...] = ()
    confirm_global_uniques: frozenset[str] = frozenset()
    disable_hooks: frozenset[str] = frozenset()
    addresses: dict[str, Annotated[str, AfterValidator(_check_replicas)]] = {}
    """Each service's replicas, by the name of its variable."""
    outbound: Annotated[OutboundPolicy, PlainValidator(OutboundPolicy.parse)] = OutboundPolicy(public=True)
    public_url: str | None = None
    """With no slash at its end."""
    email_from: Annotated[Mailbox | None, PlainValidator(Mailbox.parse)] = None
    smtp_url: Annotated[SmtpServer | None, PlainValidator(SmtpServer.parse)] = None
    oidc_providers: Annotated[tuple[InstanceOf[OidcProvider], ...], PlainValidator(parse_providers)] = ()
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tls_ca_file: Path | None = None
    log_format: Literal["text", "json"] | None = None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Settings":
        values = {name: value for name, value in environment.items() if name.startswith("OS_") and value}
        for name in _SECRETS:
            if path := values.get(f"{name}_FILE"):
                if name in values:
                    raise BootError(f"{name} and {name}_FILE are both set. Keep one.")
                values[name] = _read_secret(name, Path(path))
        addresses = {name: values[name] for name in map(address_variable, SERVICES) if name in values}
        try:
            return cls.model_validate({**values, "OS_ADDRESSES": addresses})
        except ValidationError as error:
            problems = (
                f"{problem['loc'][-1]}: {problem['msg'].removeprefix('Value error, ')}" for problem in error.errors()
            )
            raise BootError("; ".join(problems)) from None

    @property
    def operators(self) -> tuple[str, ...]:
        if not self.platform_owner_email and self.tenancy_posture.walled:
            raise BootError(f"The `{self.tenancy_posture}` posture needs an operator. Set OS_PLATFORM_OWNER_EMAIL.")
        return self.platform_owner_email or (_DEFAULT_OPERATOR,)

    @property
    def tls(self) -> Tls:
        return Tls(self.tls_cert_file, self.tls_key_file, self.tls_ca_file)

    def address_of(self, service: str) -> str | None:
        return self.addresses.get(address_variable(service))

    @field_validator("tenancy_posture", mode="before")
    @classmethod
    def _fold_posture(cls, value: Any) -> str:
        folded = str(value).strip().lower()
        return "isolated" if folded == "multi" else folded

    @field_validator("log_format", mode="before")
    @classmethod
    def _fold_case(cls, value: Any) -> str:
        return str(value).strip().lower()

    @field_validator("platform_owner_email", mode="before")
    @classmethod
    def _split_addresses(cls, value: Any) -> tuple[str, ...]:
        addresses = tuple(dict.fromkeys(part.strip().lower() for part in str(value).split(",") if part.strip()))
        for address in addresses:
            if not re.fullmatch(r"[^@\s]+@[^@\s]+", address):
                raise ValueError(f"{address!r} is no email address. Separate several with commas")
        return addresses

    @field_validator("confirm_global_uniques", "disable_hooks", mode="before")
    @classmethod
    def _split_ids(cls, value: Any) -> list[str]:
        return [part.strip() for part in str(value).split(",")]

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: Any) -> tuple[str, ...]:
        origins = tuple(part.strip().rstrip("/").lower() for part in str(value).split(",") if part.strip())
        for origin in origins:
            if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*\s]+", origin):
                raise ValueError(
                    f"{origin!r} is no origin, such as https://app.example.com. Separate several with commas"
                )
        return origins

    @field_validator("public_url")
    @classmethod
    def _only_web_address(cls, value: str) -> str:
        url = re.fullmatch(r"(https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?)(/[\w.~%/-]*)?", value.strip(), re.I)
        if not url:
            raise ValueError("is no address such as https://app.example.com, without a login or a query")
        return url[1].lower() + (url[2] or "").rstrip("/")

    @field_validator("smtp_url")
    @classmethod
    def _needs_a_sender(cls, value: SmtpServer, info: ValidationInfo) -> SmtpServer:
        if info.data.get("email_from", "refused already") is None:
            raise ValueError("needs OS_EMAIL_FROM, the address that mail is sent from")
        return value

    @field_validator("storage_url")
    @classmethod
    def _only_s3(cls, value: str) -> str:
        if not re.fullmatch(r"s3://[\w.-]+(/[\w.-]+)*/?", value):
            raise ValueError("is no URL of the form s3://BUCKET/PREFIX. Leave it unset to keep files in the database")
        return value.rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _only_postgres(cls, value: str, info: ValidationInfo) -> str:
        from sqlalchemy import make_url  # slow to import, and the other workers start only after the settings
        from sqlalchemy.exc import ArgumentError

        if not value.startswith(("postgresql://", "postgres://")):
            raise ValueError("must start with postgresql://. Leave it unset for SQLite")
        try:
            url = make_url(value)
        except (ArgumentError, ValueError):
            raise ValueError("is no URL of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE") from None
        if not (password := info.data.get("database_password")):
            return value
        if url.password or not url.username:
            raise ValueError("must have a user and no password, since OS_DATABASE_PASSWORD is set")
        return url.set(password=password).render_as_string(hide_password=False)


def _read_secret(name: str, path: Path) -> str:
    try:
        secret = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise BootError(f"{name}_FILE: cannot read {path} as UTF-8 text ({error}).") from None
    if not secret:
        raise BootError(f"{name}_FILE: {path} is empty.")
    return secret
