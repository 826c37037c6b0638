"""EC2 on port 5000, for what moto never does: client tokens, lag, throttling and lost replies."""

import base64
import itertools
from typing import Any
from xml.sax.saxutils import escape

from fake_sign_in import PATHS, Parameters, RefusalError, SignIn, xml
from stand_in import Reply, Request, serve

PAGE = 100
INSTANCE_LEVEL = {"SecurityGroup", "SecurityGroupId", "SubnetId", "PrivateIpAddress"}
SPOT = "InstanceMarketOptions.SpotOptions."
# By fault: the status and the code.
REFUSALS = {
    "throttle": (503, "RequestLimitExceeded"),
    "refuse": (400, "UnauthorizedOperation"),
    "expired": (400, "RequestExpired"),
    "no_capacity": (500, "InsufficientInstanceCapacity"),
}


def tags_for(kind: str, request: Parameters) -> dict[str, str]:
    starts = (name.removesuffix("ResourceType") for name, value in request.items() if value == kind)
    start = next(starts, "")
    names = (f"{start}Tag.{number}" for number in itertools.count(1))
    given = itertools.takewhile(lambda name: f"{name}.Key" in request, names)
    return {request[f"{name}.Key"]: request[f"{name}.Value"] for name in given}


def tag_set(tags: dict[str, str]) -> str:
    return "".join(xml(item=xml(key=escape(key), value=escape(text))) for key, text in tags.items())


class Ec2(SignIn):
    def __init__(self) -> None:
        super().__init__()
        self.instances: list[dict[str, Any]] = []
        # How many DescribeInstances calls miss a new instance.
        self.lag = 0
        self.address = "192.0.2.200"
        self.console = ""
        self.region = ""
        self.forbidden_region = ""
        self.lists_terminated = True
        self.spot_requests: list[dict[str, Any]] = []

    def add(self, names: list[str], tags: dict[str, str] | None = None) -> None:
        """Machines that someone else made."""
        for name in names:
            self.launch({"Name": name, **(tags or {})}, {}, lag=0)["state"] = "running"

    def set_state(self, name: str, state: str) -> None:
        for machine in self.instances:
            if machine["name"] == name:
                self.change_state(machine, state)

    def change_state(self, machine: dict[str, Any], state: str) -> None:
        machine["state"] = state
        for spot in self.spot_requests:
            if (spot["instance"], spot["state"], state) == (machine["id"], "active", "terminated"):
                spot["state"] = "open" if spot["type"] == "persistent" else "closed"

    def catch_up(self) -> None:
        for machine in self.instances:
            machine["unseen"] = 0

    def rename(self, name: str, to: str) -> None:
        for machine in self.instances:
            if machine["name"] == name:
                machine["name"] = machine["tags"]["Name"] = to

    def double(self, name: str) -> None:
        """Another controller launches the name too, with another token."""
        first = next(machine for machine in self.instances if machine["name"] == name)
        token = first["request"]["ClientToken"]
        tags = {key: "other" if text == token else text for key, text in first["tags"].items()}
        self.launch(tags, {"ClientToken": "other"}, lag=0)["state"] = "running"

    def fulfil(self) -> None:
        """Each open request starts an instance, which has no tags."""
        for spot in self.spot_requests:
            if spot["state"] == "open":
                machine = self.launch({}, {}, lag=0)
                machine |= {"state": "running", "spot": spot["id"]}
                spot |= {"state": "active", "instance": machine["id"]}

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
                "protected": request.get("DisableApiTermination") == "true",
                "unseen": lag,
                "site": [self.account, self.region] if request else None,
            }
        )
        return self.instances[-1]

    def answer(self, action: str, request: Request, fault: str | None) -> Reply:
        if request.path in PATHS:
            return self.answer_by_path(request)
        handlers = {
            "GetCallerIdentity": self.identity,
            "AssumeRole": self.assume_role,
            "AssumeRoleWithWebIdentity": self.assume_role_on_the_web,
            "RunInstances": self.run,
            "DescribeInstances": self.describe,
            "DescribeImages": self.images,
            "TerminateInstances": self.terminate,
            "ModifyInstanceAttribute": self.modify,
            "GetConsoleOutput": self.console_output,
            "DescribeSpotInstanceRequests": self.describe_requests,
            "CancelSpotInstanceRequests": self.cancel,
        }
        if signature := request.headers["authorization"]:
            key, _, self.region, *_ = signature.split("=")[1].split("/")
            self.calls[-1] |= {"key": key, "region": self.region}
        if action == "DescribeInstances" and self.region == self.forbidden_region:
            fault = "refuse"
        if fault == "fulfil":
            self.fulfil()
        status, code = REFUSALS.get(fault or "", (400, ""))
        try:
            if not code:
                result = handlers[action](request.parameters)
                return Reply(200, xml(**{f"{action}Response": result}))
        except RefusalError as refusal:
            code = str(refusal)
        error = xml(Error=xml(Code=code, Message="The fake says no."))
        if action.startswith(("Assume", "GetCaller")):
            return Reply(status, xml(ErrorResponse=error))
        return Reply(status, xml(Response=xml(Errors=error)))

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
        if any(".Groups." in name for name in request):
            raise RefusalError("UnknownParameter")
        spot_type = request.get(f"{SPOT}SpotInstanceType")
        if spot_type == "persistent" and request[f"{SPOT}InstanceInterruptionBehavior"] != "stop":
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
        machine = self.launch(tags_for("instance", request), request, self.lag)
        if spot_type:
            machine["spot"] = f"sir-{len(self.spot_requests) + 1}"
            self.spot_requests.append(
                {
                    "id": machine["spot"],
                    "type": spot_type,
                    "price": request.get(f"{SPOT}MaxPrice"),
                    "state": "active",
                    "instance": machine["id"],
                    "tags": tags_for("spot-instances-request", request),
                }
            )
        return xml(instancesSet=self.item(machine))

    def describe_requests(self, request: Parameters) -> str:
        items = (
            xml(spotInstanceRequestId=spot["id"], type=spot["type"], state=spot["state"])
            + xml(instanceId=spot["instance"], tagSet=tag_set(spot["tags"]))
            for spot in self.spot_requests
            if request.get("SpotInstanceRequestId.1") in (None, spot["id"])
        )
        return xml(spotInstanceRequestSet="".join(xml(item=item) for item in items))

    def cancel(self, request: Parameters) -> str:
        spot = self.one(self.spot_requests, request["SpotInstanceRequestId.1"])
        spot["state"] = "cancelled"
        item = xml(spotInstanceRequestId=spot["id"], state="cancelled")
        return xml(spotInstanceRequestSet=xml(item=item))

    def describe(self, request: Parameters) -> str:
        here = (None, [self.account, self.region])
        found = [m for m in self.instances if m["unseen"] <= 0 and m["site"] in here]
        found = [m for m in found if self.lists_terminated or m["state"] != "terminated"]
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
        if machine["protected"]:
            raise RefusalError("OperationNotPermitted")
        self.change_state(machine, "terminated")
        return xml(instancesSet=xml(item=xml(instanceId=machine["id"])))

    def modify(self, request: Parameters) -> str:
        machine = self.one(self.instances, request["InstanceId"])
        machine["protected"] = request["DisableApiTermination.Value"] == "true"
        return xml(**{"return": "true"})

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
                spotInstanceRequestId=machine.get("spot", ""),
                launchTime=f"2030-01-01T00:00:00.{self.instances.index(machine):03}Z",
                tagSet=tag_set(machine["tags"]),
            )
        )


if __name__ == "__main__":
    serve(Ec2(), 5000)
