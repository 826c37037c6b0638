"""The services that lend AWS credentials: STS, SSO and an instance's metadata, on EC2's port."""

import json
import time
from datetime import UTC, datetime
from typing import Any

from stand_in import Cloud, Reply, Request

Parameters = dict[str, str]
ROLES = "/latest/meta-data/iam/security-credentials/"
PATHS = {
    "/federation/credentials": "GetRoleCredentials",
    "/token": "CreateToken",
    "/latest/api/token": "metadata",
    ROLES: "metadata",
    f"{ROLES}controller": "metadata",
}


class RefusalError(Exception):
    pass


def xml(**fields: Any) -> str:
    return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())


class SignIn(Cloud):
    def __init__(self) -> None:
        super().__init__()
        self.account = "111111111111"
        # Of what is lent, in seconds.
        self.lifetime = 3600

    def action(self, request: Request) -> str:
        return PATHS.get(request.path) or request.parameters["Action"]

    def keys(self, name: str, token: str = "SessionToken") -> Parameters:
        end = datetime.fromtimestamp(time.time() + self.lifetime, UTC)
        return {
            "AccessKeyId": f"{name}-ID",
            "SecretAccessKey": "lent-key",
            token: "lent-token",
            "Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }

    def identity(self, _: Parameters) -> str:
        is_stranger = self.calls[-1]["key"] == "STRANGER-ID"
        account = "999999999999" if is_stranger else self.account
        return xml(GetCallerIdentityResult=xml(Account=account))

    def assume_role(self, _: Parameters) -> str:
        return xml(AssumeRoleResult=xml(Credentials=xml(**self.keys("LENT"))))

    def assume_role_on_the_web(self, request: Parameters) -> str:
        if request["WebIdentityToken"] != "web-token":
            raise RefusalError("InvalidIdentityToken")
        return xml(AssumeRoleWithWebIdentityResult=xml(Credentials=xml(**self.keys("WEB"))))

    def answer_by_path(self, request: Request) -> Reply:
        match PATHS[request.path]:
            case "CreateToken" if json.loads(request.body)["refreshToken"] == "refresh-token":
                return Reply(200, json.dumps({"accessToken": "sso-token", "expiresIn": 3600}))
            case "GetRoleCredentials" if request.headers["x-amz-sso_bearer_token"] == "sso-token":
                keys = {name[0].lower() + name[1:]: text for name, text in self.keys("SSO").items()}
                end = {"expiration": int(time.time() + self.lifetime) * 1000}
                return Reply(200, json.dumps({"roleCredentials": keys | end}))
            case "metadata" if request.method == "PUT":
                lifetime = {"x-aws-ec2-metadata-token-ttl-seconds": "21600"}
                return Reply(200, "metadata-token", headers=lifetime)
            case "metadata" if request.headers["x-aws-ec2-metadata-token"] == "metadata-token":
                keys = {"Code": "Success", **self.keys("INSTANCE", token="Token")}
                return Reply(200, "controller" if request.path == ROLES else json.dumps(keys))
        return Reply(401, json.dumps({"__type": "UnauthorizedException", "message": "No session"}))
