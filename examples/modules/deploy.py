"""Serves a page with the `nginx` module. `plan.toml` says what that module may do."""

from plan import files, host, modules

site = modules.nginx.site(
    domain=host.data.get("domain", "example.com"),
    index=f"<h1>{host.name}</h1>\n",
    default=True,
)
files.put(f"{site.value}/robots.txt", content="User-agent: *\n", mode="644", name="Robots")
