from pyinfra import inventory

tier = "none"
level = "all"
databases = [host.name for host in inventory.get_group("db")]
