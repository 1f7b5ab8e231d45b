"""The acting credential, with which automation calls as a user or with system rights, inside one organization.

Only automation and identity hold the secret. A credential reads `osa_TICKET.CLAIMS.SIGNATURE`. The ticket is the same
in all of one user's credentials for one organization, so that their calls wait in that organization's queue.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from typing import Final

from tenon.identity.v1 import resolver_pb2 as pb
from tenon_model import clock
from tenon_model.chains import Chain, LogicStep

PREFIX: Final = "osa_"
_LIFETIME = 5 * 60_000
"""Ample for one call, and for two machines' clocks to differ."""


class ActingSigner:
    """Signs acting credentials, and verifies them."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def metadata(
        self, organization_id: str, *, user_id: str = "", api_key_id: str = "", system: bool = False, chain: Chain = ()
    ) -> tuple[tuple[str, str], ...]:
        """For one call to an RPC that takes it. Without `system` it needs a user."""
        claims = pb.ActingClaims(
            organization_id=organization_id,
            user_id=user_id,
            api_key_id=api_key_id,
            acting=pb.Acting(system=system, chain=chain_messages(chain)),
            expires_at=clock.now() + _LIFETIME,
        )
        ticket = self._signature(f"ticket {organization_id} {user_id}")
        signed = f"{PREFIX}{ticket}.{urlsafe_b64encode(claims.SerializeToString()).decode()}"
        return (("authorization", f"Bearer {signed}.{self._signature(signed)}"),)

    def verified(self, credential: str) -> pb.ActingClaims | None:
        """None if it is not signed with this secret, or has expired."""
        signed, _, signature = credential.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(signed).encode()):
            return None
        claims = pb.ActingClaims.FromString(urlsafe_b64decode(signed.rpartition(".")[2]))
        return claims if clock.now() < claims.expires_at else None

    def _signature(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256").hex()


def chain_messages(chain: Chain) -> list[pb.LogicStep]:
    return [pb.LogicStep(**step._asdict()) for step in chain]


def chain_from(steps: Iterable[pb.LogicStep]) -> Chain:
    return tuple(LogicStep(step.kind, step.name, step.object, step.record_id) for step in steps)
