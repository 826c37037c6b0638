all:
  hosts:
    host-[0001:1000]:
