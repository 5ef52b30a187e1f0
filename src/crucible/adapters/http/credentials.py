"""Which headers and query parameters a contender does not get unless it opts in."""

from collections.abc import Iterable

from crucible._native.wire.http.credentials import CredentialNames

# Names are compared by their letters and digits alone, and `*` stands for any start or end.
CREDENTIALS = (
    *("*authorization", "*authentication", "*auth", "x-auth-*", "oauth_*", "*cookie", "*credential", "*credentials"),
    *("*key", "*token", "*secret", "*password", "*passwd", "*passphrase", "pass", "pwd", "otp", "*jwt", "*bearer"),
    *("*session", "*sessionid", "*sessid", "sid", "*signature", "sig", "*hmac", "*assertion", "*csrf", "*xsrf"),
    *("*key-id", "*client-cert", "x-amzn-oidc-*", "x-ms-token-*", "saml-response", "sec-websocket-*"),
)
# These end like a credential, but the answer depends on them.
HARMLESS = (
    *("*page-token", "*next-token", "*continuation-token", "*pagination-token", "*sync-token", "*delta-token"),
    *("*skip-token", "*idempotency-key", "*sort-key", "*order-key", "*group-key", "*partition-key", "*row-key"),
    *("*start-key", "*end-key", "*cache-key", "*routing-key"),
)
# Withholding one of these would change where a copy's body ends.
FRAMING = ("content-length", "transfer-encoding")


def credential_names(more: Iterable[str], harmless: Iterable[str]) -> CredentialNames:
    groups = ((FRAMING, False), (more, True), (harmless, False), (HARMLESS, False), (CREDENTIALS, True))
    return CredentialNames([(name, is_credential) for names, is_credential in groups for name in names])
