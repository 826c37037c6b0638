//! Takes a bare Debian host to a running site. Log in as root, or pass `--sudo`.

use plan_sdk::{Value, any, apt, crontab, files, git, host, section, server, systemd};

/// nginx checks only a whole configuration, so this wraps the site in the smallest one.
const CHECK_SITE: &str = r#"t=$(mktemp); trap 'rm "$t"' EXIT
echo "events {} http { include %s; }" > "$t"; /usr/sbin/nginx -tq -c "$t""#;

plan_sdk::deploy!(|| {
    access();
    site();
    application();
});

fn access() {
    section("Access");
    for admin in host::data::<Vec<Value>>("admins") {
        let name: String = admin["name"].to();
        server::user(&name)
            .name(format!("User {name}"))
            .shell("/bin/bash")
            .public_keys(admin["key"].to::<String>())
            .emit();
        files::put(format!("/etc/sudoers.d/{name}"))
            .name(format!("Sudo for {name}"))
            .content(format!("{name} ALL=(ALL) NOPASSWD: ALL\n"))
            .mode("440")
            .validate("/usr/sbin/visudo -cqf %s")
            .emit();
    }
    let sshd = files::line("/etc/ssh/sshd_config")
        .name("No X11 forwarding")
        .pattern("^#?X11Forwarding ")
        .line("X11Forwarding no")
        .validate("/usr/sbin/sshd -t -f %s")
        .emit();
    systemd::service("ssh").name("Reload sshd").reloaded(true).when(sshd.changed()).emit();
}

fn site() {
    section("Site");
    apt::packages(["nginx", "cron", "git"]).name("Install packages").update(true).emit();
    files::sync("public", "/srv/www").name("Pages").mode("644").dir_mode("755").delete(true).emit();
    let available = "/etc/nginx/sites-available/site";
    let changes = [
        files::template("site.conf.j2", available).name("Site").validate(CHECK_SITE).emit(),
        files::link("/etc/nginx/sites-enabled/site").name("Enable it").target(available).emit(),
        files::link("/etc/nginx/sites-enabled/default")
            .name("No default site")
            .present(false)
            .emit(),
    ];
    systemd::service("nginx").name("Run nginx").enabled(true).emit();
    systemd::service("nginx")
        .name("Reload nginx")
        .reloaded(true)
        .when(any(changes.map(|step| step.changed())))
        .emit();
}

fn application() {
    section("Application");
    git::repo(host::data::<String>("repository"), "/srv/app").name("Check out").emit();
    crontab::crontab("/srv/app/nightly")
        .name("Nightly job")
        .cron_name("nightly")
        .minute((host::jitter() % 60).to_string())
        .hour("3")
        .emit();
}
