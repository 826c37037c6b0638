"""Another place that deploys import these from."""

from pyinfra.api.config import config as config
from pyinfra.api.host import host as host
from pyinfra.api.inventory import inventory as inventory
from pyinfra.api.state import state as state
