"""moto on port 5000, with an account for each tenant of `inputs/cloud`. It checks signatures."""

import json
import logging
import os
from typing import Any

os.environ["INITIAL_NO_AUTH_ACTION_COUNT"] = "0"
os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

from moto.ec2.models import ec2_backends
from moto.iam.models import iam_backends
from moto.server import ThreadedMotoServer
from stand_in import Cloud, obey

TENANTS = {
    "111111111111": ("EXAMPLEMAINID0000000", "example-main-key"),
    "222222222222": ("EXAMPLETESTID0000000", "example-test-key"),
}
REGION = "eu-west-1"


class Moto(Cloud):
    def instances(self, account: str) -> list[dict[str, Any]]:
        return [
            {
                "tags": {tag["key"]: tag["value"] for tag in instance.get_tags()},
                "state": instance.state,
                "image": instance.image_id,
                "size": instance.instance_type,
                "key": instance.key_name,
                "zone": instance.placement.zone,
                "subnet": instance.subnet_id,
                "groups": [group.name for group in instance.dynamic_group_list],
                "lifecycle": instance.lifecycle,
                "disks": sorted(instance.block_device_mapping),
            }
            for reservation in ec2_backends[account][REGION].reservations.values()
            for instance in reservation.instances
        ]

    def add_network(self, account: str, group: str) -> str:
        ec2 = ec2_backends[account][REGION]
        vpc = ec2.create_vpc("192.0.2.0/24")
        ec2.create_security_group(group, group, vpc_id=vpc.id)
        return str(ec2.create_subnet(vpc.id, "192.0.2.128/25", availability_zone=f"{REGION}b").id)


def add_tenant(account: str, key_id: str, secret: str) -> None:
    iam = iam_backends[account]["aws"]
    iam.create_user(region_name=REGION, user_name="deploy")
    allow = {"Effect": "Allow", "Action": "*", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
    iam.put_user_policy("deploy", "all", policy)
    key = iam.create_access_key("deploy")
    key.access_key_id, key.secret_access_key = key_id, secret
    iam.access_keys[key_id] = key


for tenant, keys in TENANTS.items():
    add_tenant(tenant, *keys)
logging.getLogger("werkzeug").setLevel(logging.ERROR)
ThreadedMotoServer("127.0.0.1", 5000, verbose=False).start()
obey(Moto())
