"""EC2 on port 5000, for what moto never does: client tokens, lag, throttling and lost replies."""

import base64
import itertools
from typing import Any
from xml.sax.saxutils import escape

from stand_in import Cloud, Reply, Request, serve

PAGE = 100
INSTANCE_LEVEL = {"SecurityGroup", "SecurityGroupId", "SubnetId", "PrivateIpAddress"}
Parameters = dict[str, str]


class RefusalError(Exception):
    pass


def xml(**fields: Any) -> str:
    return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())


class Ec2(Cloud):
    def __init__(self) -> None:
        super().__init__()
        self.instances: list[dict[str, Any]] = []
        # How many DescribeInstances calls miss a new instance.
        self.lag = 0
        self.address = "192.0.2.200"
        self.console = ""
        self.account = "111111111111"
        self.region = ""

    def add(self, names: list[str], tags: dict[str, str] | None = None) -> None:
        """Machines that someone else made."""
        for name in names:
            self.launch({"Name": name, **(tags or {})}, {}, lag=0)["state"] = "running"

    def set_state(self, name: str, state: str) -> None:
        for machine in self.instances:
            if machine["name"] == name:
                machine["state"] = state

    def machines(self) -> list[dict[str, Any]]:
        return self.instances

    def launch(self, tags: dict[str, str], request: Parameters, lag: int) -> dict[str, Any]:
        self.instances.append(
            {
                "id": f"i-{len(self.instances) + 1:017x}",
                "name": tags.get("Name"),
                "state": "pending",
                "tags": tags,
                "request": request,
                "unseen": lag,
                "site": [self.account, self.region] if request else None,
            }
        )
        return self.instances[-1]

    def action(self, request: Request) -> str:
        return request.parameters["Action"]

    def answer(self, action: str, request: Request, fault: str | None) -> Reply:
        handlers = {
            "GetCallerIdentity": self.identity,
            "AssumeRole": self.assume_role,
            "RunInstances": self.run,
            "DescribeInstances": self.describe,
            "DescribeImages": self.images,
            "TerminateInstances": self.terminate,
            "GetConsoleOutput": self.console_output,
        }
        key, _, self.region, *_ = request.headers["authorization"].split("=")[1].split("/")
        self.calls[-1] |= {"key": key, "region": self.region}
        try:
            if fault in ("throttle", "refuse"):
                throttled = fault == "throttle"
                raise RefusalError("RequestLimitExceeded" if throttled else "UnauthorizedOperation")
            return Reply(200, xml(**{f"{action}Response": handlers[action](request.parameters)}))
        except RefusalError as code:
            error = xml(Error=xml(Code=code, Message="The fake says no."))
            return Reply(503 if fault == "throttle" else 400, xml(Response=xml(Errors=error)))

    def identity(self, _: Parameters) -> str:
        return xml(GetCallerIdentityResult=xml(Account=self.account))

    def assume_role(self, _: Parameters) -> str:
        keys = xml(AccessKeyId="LENT-ID", SecretAccessKey="lent-key", SessionToken="lent-token")
        return xml(AssumeRoleResult=xml(Credentials=keys))

    def images(self, _: Parameters) -> str:
        disks = (xml(deviceName=name, ebs=xml(volumeSize=8)) for name in ["/dev/xvda", "/dev/sdb"])
        mapping = "".join(xml(item=disk) for disk in disks)
        return xml(imagesSet=xml(item=xml(rootDeviceName="/dev/xvda", blockDeviceMapping=mapping)))

    def run(self, request: Parameters) -> str:
        token = request.get("ClientToken", "")
        if len(token) > 64 or not token.isascii():
            raise RefusalError("InvalidParameterValue")
        kinds = {name.split(".")[0] for name in request}
        if "NetworkInterface" in kinds and kinds & INSTANCE_LEVEL:
            raise RefusalError("InvalidParameterCombination")
        zone = "Placement.AvailabilityZone"
        for machine in self.instances:
            earlier = machine["request"]
            if token and (earlier.get("ClientToken"), earlier.get(zone)) == (
                token,
                request.get(zone),
            ):
                if earlier != request:
                    raise RefusalError("IdempotentParameterMismatch")
                if machine["state"] == "terminated":
                    raise RefusalError("IdempotentInstanceTerminated")
                return xml(instancesSet=self.item(machine))
        names = (f"TagSpecification.1.Tag.{number}" for number in itertools.count(1))
        given = itertools.takewhile(lambda name: f"{name}.Key" in request, names)
        tags = {request[f"{name}.Key"]: request[f"{name}.Value"] for name in given}
        return xml(instancesSet=self.item(self.launch(tags, request, self.lag)))

    def describe(self, request: Parameters) -> str:
        here = (None, [self.account, self.region])
        found = [m for m in self.instances if m["unseen"] <= 0 and m["site"] in here]
        for machine in self.instances:
            machine["unseen"] -= 1
        if "InstanceId.1" in request:
            found = [self.one(found, request["InstanceId.1"])]
        if "Filter.1.Name" in request:
            tag, value = request["Filter.1.Name"].removeprefix("tag:"), request["Filter.1.Value.1"]
            found = [machine for machine in found if machine["tags"].get(tag) == value]
        start = int(request.get("NextToken", 0))
        page = found[start : start + PAGE]
        items = "".join(xml(item=xml(instancesSet=self.item(machine))) for machine in page)
        for machine in page:
            if machine["state"] == "pending":
                machine["state"] = "running"
        more = xml(nextToken=start + PAGE) if len(found) > start + PAGE else ""
        return xml(reservationSet=items) + more

    def terminate(self, request: Parameters) -> str:
        machine = self.one(self.instances, request["InstanceId.1"])
        machine["state"] = "terminated"
        return xml(instancesSet=xml(item=xml(instanceId=machine["id"])))

    def console_output(self, request: Parameters) -> str:
        if request.get("Latest") == "true":
            raise RefusalError("UnsupportedOperation")
        return xml(output=base64.b64encode(self.console.encode()).decode())

    def one(self, machines: list[dict[str, Any]], wanted: str) -> dict[str, Any]:
        for machine in machines:
            if machine["id"] == wanted:
                return machine
        raise RefusalError("InvalidInstanceID.NotFound")

    def item(self, machine: dict[str, Any]) -> str:
        tags = (xml(key=escape(key), value=escape(text)) for key, text in machine["tags"].items())
        volumes = (
            xml(volumeId=f"vol-{name.split('.')[1]}", deleteOnTermination=value)
            for name, value in machine["request"].items()
            if name.endswith(".Ebs.DeleteOnTermination")
        )
        return xml(
            item=xml(
                blockDeviceMapping="".join(xml(item=xml(ebs=volume)) for volume in volumes),
                instanceId=machine["id"],
                instanceState=xml(name=machine["state"]),
                placement=xml(availabilityZone="eu-west-1b"),
                privateIpAddress=self.address,
                clientToken=machine["request"].get("ClientToken", ""),
                tagSet="".join(xml(item=tag) for tag in tags),
            )
        )


if __name__ == "__main__":
    serve(Ec2(), 5000)
