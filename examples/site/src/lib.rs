//! 100 resources under the host's `root`: 10 directories, 60 files, 10 templates, 10 links, 10 lines.

use plan_sdk::{files, host, map};

plan_sdk::deploy!(|| {
    let root: String = host::data("root");
    for d in 0..10 {
        let app = format!("{root}/app{d}");
        files::directory(&app).mode("755").emit();
        for f in 0..6 {
            files::put(format!("{app}/file{f}.conf"))
                .content(format!("setting {d}.{f}\n"))
                .mode("644")
                .emit();
        }
        files::template("site.conf.j2", format!("{app}/site.conf"))
            .vars(map! { "port" => 8000 + d })
            .mode("644")
            .emit();
        files::link(format!("{root}/current{d}")).target(&app).emit();
        files::line(format!("{root}/apps.list")).line(format!("app{d} enabled")).emit();
    }
});
