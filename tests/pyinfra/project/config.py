from pyinfra import config

config.SUDO_USER = "plain"
