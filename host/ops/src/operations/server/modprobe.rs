use plan_core::shell::{quote, quote_all};
use plan_core::{Diagnostic, Map, Verb};

use crate::Sources;
use crate::model::{Host, Inverse, Operation, Stop, Thing, Topic, call};
use crate::operations::packages::shared::command::flags;
use crate::schema::Name;

const LOADED: Topic<bool> = Topic::new("kernel module");

fields! {
    /// Loads or unloads a kernel module, until the next boot.
    ///
    /// One that is built into the kernel counts as loaded. It is tested against a stand-in for `modprobe`.
    pub struct Modprobe {
        /// The module's own name. An alias is loaded every time.
        #[needs(Code)] module: Name,
        /// Whether it should be loaded.
        present: bool = true,
        /// Load it even if it was built for another kernel.
        force: bool = false,
        /// Such as `numdummies=2`. A module that is loaded already keeps its own.
        #[needs(Code)] parameters: Vec<String> = Vec::new(),
    }
}

impl Operation for Modprobe {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match self.module.0.contains(['/', ' ']) || self.module.0.starts_with('.') {
            true => Err(Diagnostic::new(format!("`{}` is not the name of a module", self.module))),
            false => Ok(()),
        }
    }

    fn subject(&self) -> String {
        self.module.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let name = quote(self.module.0.replace('-', "_"));
        let state = host.settled_output(format!("module {name}"), format!(
            r#"[ ! -e /sys/module/{name}/initstate ] || exec echo loaded
[ -d /sys/module/{name} ] || tr - _ 2>/dev/null <"/lib/modules/$(uname -r)/modules.builtin" | grep -qF /{name}.ko || exit 0
echo built-in"#
        ));
        let modprobe = host.commands().program("modprobe");
        let state = state?.succeeded("reading the kernel's modules")?;
        if LOADED.get(host, &name).unwrap_or(!state.is_empty()) == self.present {
            return Ok(());
        }
        if state.trim() == "built-in" {
            host.warn(Diagnostic::new(format!(
                "{} is built into the kernel, and stays",
                self.module
            )));
            return Ok(());
        }
        host.only_root_may("load and unload modules")?;
        let flags = flags([(self.force, "-f"), (!self.present, "-r")]);
        host.reason(if self.present { Verb::Load } else { Verb::Unload });
        LOADED.set(host, &name, self.present);
        let back = Map::new().with("module", &*self.module.0).with("present", !self.present);
        let thing = Thing::named("kernel module", &self.module);
        host.undone_by(Inverse::new(thing, call("server.modprobe", back)));
        // A module brings devices and kernel settings that later steps may name.
        let words = quote_all(
            [&self.module.0].into_iter().chain(self.parameters.iter().filter(|_| self.present)),
        );
        host.commands().run_opaque(format!("{} {flags}-- {words}", modprobe?));
        Ok(())
    }
}
