from pyinfra import config, host, local
from pyinfra.operations import server

config.SHELL = "bash"
server.shell(f'echo "{host.data.passed} {host.data.tier} ${{BASH:-no bash}}" >/srv/included')
local.include("./sibling.py")
