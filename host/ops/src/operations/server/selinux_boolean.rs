use plan_core::shell::quote;
use plan_core::{Change, Map};

use crate::model::{Host, Inverse, Operation, Stop, Thing, Topic, call};
use crate::schema::Name;

/// Its value now, and after a boot.
const VALUES: Topic<[bool; 2]> = Topic::new("selinux boolean");

fields! {
    /// Turns an SELinux boolean on or off.
    ///
    /// Without `semanage`, the value for later boots is taken to be the present one. It is tested
    /// against stand-ins for SELinux's tools.
    pub struct SelinuxBoolean {
        /// Such as `httpd_can_network_connect`.
        #[needs(Code)] boolean: Name,
        /// Whether it should be on.
        enabled: bool = true,
        /// Keep it so after a boot.
        persist: bool = true,
    }
}

impl Operation for SelinuxBoolean {
    fn subject(&self) -> String {
        self.boolean.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let name = quote(&self.boolean.0);
        let script = format!(
            "( PATH=$PATH:/usr/sbin; getsebool {name} || exit\n\
             semanage boolean -l -n 2>/dev/null | tr -d '(,)' | awk -v name={name} '$1 == name {{ print $3 }}' )"
        );
        let (program, output) = together!(
            host.commands().program("setsebool"),
            host.output(format!("selinux boolean {name}"), script)
        )?;
        let text = output.succeeded("getsebool")?;
        let found = [text.lines().next(), text.lines().last()]
            .map(|line| line.is_some_and(|it| it.ends_with("on")));
        let [live, saved] = VALUES.get(host, &name).unwrap_or(found);
        let wanted = [self.enabled, if self.persist { self.enabled } else { saved }];
        if [live, saved] == wanted {
            return Ok(());
        }
        host.only_root_may("set SELinux booleans")?;
        let word = |is_on: bool| if is_on { "on" } else { "off" };
        let what = if live == self.enabled { "saved value" } else { "value" };
        host.reason(Change::set(what, word(!self.enabled), word(self.enabled)));
        let back = |enabled: bool, persist: bool| {
            let args = Map::new().with("boolean", &*self.boolean.0).with("enabled", enabled);
            call("server.selinux_boolean", args.with("persist", persist))
        };
        let inverse =
            Inverse::new(Thing::named("SELinux boolean", &self.boolean), back(live, false));
        host.undone_by(Inverse { back: vec![back(saved, true), back(live, false)], ..inverse });
        VALUES.set(host, &name, wanted);
        let flag = if self.persist { "-P " } else { "" };
        host.commands().run(format!("{program} {flag}{name} {}", word(self.enabled)));
        Ok(())
    }
}
