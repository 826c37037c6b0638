web = (["target"], {"tier": "beaten by group_data", "zone": "web"})
canary = ([("target", {"port": 8080})], {"zone": "the later group"})
db = [(f"db-{n}", {"port": 5430 + n}) for n in (1, 2)]
