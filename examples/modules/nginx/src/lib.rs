//! A module that serves a site with nginx, on Debian and Ubuntu.

use plan_sdk::{Function, Module, Value, any, apt, fail, files, map, operation, systemd};

/// nginx checks only a whole configuration, so this wraps the site in the smallest one.
const CHECK_SITE: &str = "t=$(mktemp); echo \"events {} http { include %s; }\" > $t; /usr/sbin/nginx -tq -c $t; s=$?; rm $t; exit $s";

plan_sdk::module!(|| {
    let site = Function::new("site", site)
        .doc("Serves a folder under /var/www, and returns that folder's path.")
        .required("domain", "text", "The site's name, such as example.com.")
        .optional("port", "integer", 80, "The port to listen on.")
        .optional("index", "content", (), "The content of index.html.")
        .optional(
            "proxy_port",
            "integer",
            (),
            "Pass what the folder lacks to this port on loopback.",
        )
        .optional(
            "default",
            "boolean",
            false,
            "Answer for every other name too, in place of Debian's page.",
        );
    Module::new("nginx")
        .version("1.0.0")
        .doc("Installs nginx, and gives it sites.")
        .needs(
            "operations",
            [
                "apt.packages",
                "files.directory",
                "files.link",
                "files.put",
                "files.template",
                "systemd.service",
            ],
        )
        .needs("write", ["/etc/nginx/sites-available", "/etc/nginx/sites-enabled", "/var/www"])
        .needs("packages", ["nginx"])
        .needs("services", ["nginx"])
        .needs("commands", [CHECK_SITE])
        .needs("privilege", ["root"])
        .needs("local", true)
        .operation(site)
});

fn site(args: &Value) -> String {
    let domain: String = args["domain"].to();
    // It goes into paths and into nginx's syntax.
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    if !domain.split('.').all(is_label) {
        fail(format!("`{domain}` is not a domain name"));
    }
    let (root, available) =
        (format!("/var/www/{domain}"), format!("/etc/nginx/sites-available/{domain}"));

    apt::packages("nginx").name("Install nginx").update(true).emit();
    files::directory(&root).name(format!("Folder of {domain}")).mode("755").emit();
    if args["index"] != Value::Null {
        // By name, so that content is passed on as it came, with any secrets in it.
        let index = operation("files.put").arg("dest", format!("{root}/index.html"));
        index
            .arg("content", &args["index"])
            .arg("mode", "644")
            .name(format!("Index of {domain}"))
            .emit();
    }
    let mut changes = vec![
        files::template("templates/site.conf.j2", &available)
            .name(format!("Configure {domain}"))
            .vars(map! { "site" => args, "root" => &root })
            .mode("644")
            .validate(CHECK_SITE)
            .emit(),
        files::link(format!("/etc/nginx/sites-enabled/{domain}"))
            .name(format!("Enable {domain}"))
            .target(&available)
            .emit(),
    ];
    if args["default"].to() {
        let debians = files::link("/etc/nginx/sites-enabled/default").name("Disable Debian's page");
        changes.push(debians.present(false).emit());
    }
    systemd::service("nginx").name("Run nginx").enabled(true).emit();
    let has_changed = any(changes.iter().map(|step| step.changed()));
    systemd::service("nginx")
        .name(format!("Reload nginx for {domain}"))
        .reloaded(true)
        .when(has_changed)
        .emit();
    root
}
