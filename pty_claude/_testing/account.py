"""A made-up subscription: a placeholder login, and a loopback server that answers for the account.

The server is the sandbox's HTTPS proxy. It ends every tunnel itself and has no code that opens a connection. So Claude
Code runs as a subscriber's does, with no base URL and with non-essential traffic on, and nothing leaves the machine.
"""

import ssl
import subprocess
import time
from typing import Literal

from pty_claude._codec import Json
from pty_claude._testing.model import Handler, Model, Reply, Server
from pty_claude._testing.sandbox import Sandbox

Plan = Literal["max", "team"]
Window = Literal["five_hour", "seven_day"]

USER_ID = "11111111-1111-4111-8111-111111111111"
_ORGANIZATION_ID = "22222222-2222-4222-8222-222222222222"
SOON = (int(time.time()) // 3600 + 3) * 3600  # a reset that two runs can share
_HOSTS = ("api.anthropic.com", "platform.claude.com", "mcp-proxy.anthropic.com", "claude.ai")
_LONG_AGO = "2026-01-15T12:00:00Z"
_EMAIL = "placeholder@example.invalid"
_CERTIFICATE = f"""
[req]
prompt = no
distinguished_name = name
x509_extensions = extensions
[name]
CN = pty-claude's made-up account
[extensions]
basicConstraints = CA:TRUE
subjectAltName = {", ".join(f"DNS:{host}" for host in _HOSTS)}
"""


def usage_headers(status: str, window: Window, used: float, resets_at: int = SOON) -> dict[str, str]:
    """What the API says about the plan's limits beside a reply. `used` is a share of that window."""
    short = {"five_hour": "5h", "seven_day": "7d"}[window]
    said = {
        "status": status,
        "reset": resets_at,
        "representative-claim": window,
        f"{short}-status": status,
        f"{short}-reset": resets_at,
        f"{short}-utilization": used,
        "overage-status": "rejected",
        "overage-disabled-reason": "org_level_disabled",
    }
    if status == "allowed_warning":
        said[f"{short}-surpassed-threshold"] = int(used * 10) / 10
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in said.items()}


def usage_limit(window: Window, resets_at: int = SOON) -> Reply:
    return Reply(status=429, headers=usage_headers("rejected", window, 1, resets_at))


class Account:
    """Signs the box in, in a home that has been in use for months."""

    def __init__(self, box: Sandbox, plan: Plan = "max") -> None:
        self._box = box
        tier = "default_claude_max_20x" if plan == "max" else "default_claude_ai"
        organization = {"uuid": _ORGANIZATION_ID, "organization_type": f"claude_{plan}", "rate_limit_tier": tier}
        # By the start of a path. Anything else is not found.
        self.answers: dict[str, tuple[int, Json]] = {
            "/api/hello": (200, {}),
            "/api/event_logging": (200, {}),
            "/api/eval": (200, {"features": {}}),
            "/api/oauth/profile": (200, {"account": {"uuid": USER_ID, "email": _EMAIL}, "organization": organization}),
            "/api/oauth/account/settings": (200, {"grove_enabled": False, "grove_notice_viewed_at": _LONG_AGO}),
            "/api/claude_code_grove": (200, {"grove_enabled": True, "notice_is_grace_period": False}),
            "/api/claude_code/policy_limits": (200, {"restrictions": {}}),
            "/v1/mcp_servers": (200, {"data": [], "has_more": False}),
        }
        self.calls: list[str] = []  # each as "METHOD path", without those to the model
        box.model.headers = usage_headers("allowed", "five_hour", 0.1)
        self.tls = self._certify()
        server = _AccountServer(box.model, self)
        box.model.serve_also(server)
        for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
            del box.env[name]
        box.env.update(HTTPS_PROXY=server.url, HTTP_PROXY=server.url, NODE_EXTRA_CA_CERTS=f"{box.root}/account.pem")
        self._login: Json = {
            "accessToken": "sk-ant-oat01-placeholder",
            "refreshToken": "sk-ant-ort01-placeholder",
            "scopes": ["user:inference", "user:profile", "user:mcp_servers", "user:sessions:claude_code"],
            "subscriptionType": plan,
            "rateLimitTier": tier,
        }
        self.expire_in(8 * 3600)
        owner = {"accountUuid": USER_ID, "organizationUuid": _ORGANIZATION_ID, "emailAddress": _EMAIL}
        owner.update(billingType="stripe_subscription", accountCreatedAt=_LONG_AGO, subscriptionCreatedAt=_LONG_AGO)
        self.remember(oauthAccount=owner, numStartups=300, firstStartTime=_LONG_AGO, lastReleaseNotesSeen="2.1.250")

    def _certify(self) -> ssl.SSLContext:
        root = self._box.root
        (root / "account.cnf").write_text(_CERTIFICATE)
        files = "-config account.cnf -keyout account.key -out account.pem"
        making = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 {files}"
        subprocess.run(making.split(), cwd=root, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(root / "account.pem", root / "account.key")
        return tls

    def expire_in(self, seconds: int) -> None:
        login = {**self._login, "expiresAt": int(time.time() + seconds) * 1000}
        self._box.write("~/.claude/.credentials.json", {"claudeAiOauth": login})

    def remember(self, **values: object) -> None:
        self._box.remember(**values)

    def set_flags(self, **flags: object) -> None:
        """Set Claude Code's remote flags, both as served and as last cached."""
        features = {name: {"defaultValue": value, "value": value} for name, value in flags.items()}
        self.answers["/api/eval"] = (200, {"features": features})
        self.remember(cachedGrowthBookFeatures=flags)


class _AccountServer(Server):
    """The sandbox's HTTPS proxy."""

    def __init__(self, model: Model, account: Account) -> None:
        super().__init__(model, _AccountHandler)
        self.account = account


class _AccountHandler(Handler):
    """Ends each tunnel, and answers the requests in it for the account or the model."""

    server: _AccountServer

    def do_CONNECT(self) -> None:
        if self.path.partition(":")[0] not in _HOSTS:
            return self.send_error(403)
        self.send_response(200)
        self.end_headers()
        with self.server.account.tls.wrap_socket(self.connection.dup(), server_side=True) as tunnel:
            _AccountHandler(tunnel, self.client_address, self.server)
        return None

    def do_POST(self) -> None:
        if self.path.startswith("/v1/messages"):
            return super().do_POST()
        account = self.server.account
        self.read_body()
        account.calls.append(f"{self.command} {self.path}")
        fitting = (answer for start, answer in account.answers.items() if self.path.startswith(start))
        return self.send_json(*next(fitting, (404, {})))

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_POST
