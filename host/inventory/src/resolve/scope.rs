//! What a template can see: a host's variables, and Ansible's names for the inventory itself.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, Value as Jinja};
use minijinja::{Error, ErrorKind};
use plan_core::{Diagnostic, Value};
use plan_data::scalars;

use super::{Audience, HostView, Resolver, template};
use crate::keys;
use crate::model::GroupId;

/// One run of one template.
pub struct Evaluation {
    resolver: Arc<Resolver>,
    trouble: Mutex<Trouble>,
}

/// Noted on the side, so that `default` or `is defined` cannot hide a value that exists.
#[derive(Default)]
pub struct Trouble {
    /// Why the first value that was used and cannot be had, cannot.
    pub unavailable: Option<String>,
    /// The last name that was looked up in vain.
    pub undefined: Option<String>,
}

impl Evaluation {
    pub fn new(resolver: &Arc<Resolver>) -> Arc<Evaluation> {
        Arc::new(Evaluation { resolver: resolver.clone(), trouble: Mutex::default() })
    }

    pub fn scope(self: &Arc<Self>, view: &Arc<HostView>) -> Jinja {
        self.object(Subject::Scope(view.clone()))
    }

    pub fn trouble(&self) -> Trouble {
        std::mem::take(&mut self.notes())
    }

    fn notes(&self) -> MutexGuard<'_, Trouble> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fail(&self, cause: String) -> Jinja {
        self.notes().unavailable.get_or_insert(cause);
        Jinja::UNDEFINED
    }

    fn object(self: &Arc<Self>, subject: Subject) -> Jinja {
        Jinja::from_object(Lazy { evaluation: self.clone(), subject })
    }

    /// Lists and maps stay lazy, so that only the parts that are used need be available.
    fn value(self: &Arc<Self>, value: Value) -> Jinja {
        match value {
            Value::List(items) => self.object(Subject::List(items)),
            Value::Map(map) => self.object(Subject::Map(map.into_iter().collect())),
            Value::Tagged(..) => self
                .fail(scalars::as_unavailable(&value).unwrap_or("a value is not data").to_owned()),
            scalar => plan_data::jinja::to_jinja(&scalar, None),
        }
    }

    /// A name in `hostvars[host]`.
    fn host_variable(self: &Arc<Self>, view: &Arc<HostView>, key: &str) -> Option<Jinja> {
        let model = &self.resolver.model;
        let name = model.host_name(view.host);
        let file = model.hosts[view.host.0].place.path();
        Some(match key {
            "inventory_hostname" => name.into(),
            "inventory_hostname_short" if name.parse::<std::net::IpAddr>().is_ok() => name.into(),
            "inventory_hostname_short" => name.split('.').next()?.into(),
            "group_names" => model.group_names(view.host).into_iter().collect(),
            "inventory_file" => path(file?),
            "inventory_dir" => path(file?.parent()?),
            "playbook_dir" => path(model.project.as_ref()?),
            _ => {
                let setting = view.stack.get(key)?;
                self.resolver.state().referred_to.insert((view.host, key.to_owned()));
                self.value(self.resolver.variable(view, key, setting))
            }
        })
    }

    /// A name at the top of a template.
    fn name(self: &Arc<Self>, view: &Arc<HostView>, name: &str) -> Option<Jinja> {
        match name {
            "groups" => Some(self.object(Subject::Groups)),
            "hostvars" => Some(self.object(Subject::Hosts)),
            _ => self.host_variable(view, name).or_else(|| self.fallback(view, name)),
        }
    }

    fn fallback(self: &Arc<Self>, view: &Arc<HostView>, name: &str) -> Option<Jinja> {
        match name {
            "omit" => Some(Jinja::from(())),
            "lookup" => Some(lookup(self.resolver.audience)),
            "ansible_host" => {
                let synonym = view.stack.strongest(keys::HOSTNAME).map(|(key, _)| key);
                self.host_variable(view, synonym.unwrap_or("inventory_hostname"))
            }
            _ if template::is_global(name) => None,
            // A default must not stand in for what is in the vault.
            _ => view.stack.encrypted.last().map(|file| {
                let file = file.display();
                self.fail(format!(
                    "`{name}` may be in {file}, which is encrypted with Ansible Vault; \
                     plan does not decrypt it"
                ))
            }),
        }
    }
}

fn path(path: &Path) -> Jinja {
    path.to_string_lossy().into()
}

/// `lookup('env', NAME)`. A deploy has no environment, so it serves only connections.
fn lookup(audience: Audience) -> Jinja {
    Jinja::from_function(move |plugin: &str, name: &str, options: Kwargs| {
        if audience == Audience::Guest || !matches!(plugin, "env" | "ansible.builtin.env") {
            let detail = "the only lookup is `env`, and only for connection variables";
            return Err(Error::new(ErrorKind::InvalidOperation, detail));
        }
        let default: Option<Jinja> = options.get("default")?;
        Ok(std::env::var(name).map_or_else(|_| default.unwrap_or("".into()), Jinja::from))
    })
}

struct Lazy {
    evaluation: Arc<Evaluation>,
    subject: Subject,
}

enum Subject {
    Scope(Arc<HostView>),
    Hosts,
    Host(Arc<HostView>),
    Groups,
    Members(GroupId),
    List(Vec<Value>),
    Map(indexmap::IndexMap<String, Value>),
}

impl Lazy {
    fn field(&self, key: &str) -> Option<Jinja> {
        let Lazy { evaluation, subject } = self;
        let resolver = &evaluation.resolver;
        match subject {
            Subject::Scope(view) => evaluation.name(view, key),
            Subject::Host(view) => evaluation.host_variable(view, key),
            Subject::Hosts => Some(match resolver.view(resolver.model.find(key)?) {
                Ok(view) => evaluation.object(Subject::Host(view)),
                Err(Diagnostic { message, place, .. }) => {
                    evaluation.fail(format!("{message} ({})", place.unwrap_or_default()))
                }
            }),
            Subject::Groups => {
                Some(evaluation.object(Subject::Members(resolver.model.groups.get_index_of(key)?)))
            }
            Subject::Map(map) => Some(evaluation.value(map.get(key)?.clone())),
            Subject::Members(_) | Subject::List(_) => None,
        }
    }
}

impl Object for Lazy {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.subject {
            Subject::Members(_) | Subject::List(_) => ObjectRepr::Seq,
            _ => ObjectRepr::Map,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let model = &self.evaluation.resolver.model;
        match &self.subject {
            Subject::Members(group) => {
                Some(model.host_name(*model.members(*group).get(key.as_usize()?)?).into())
            }
            Subject::List(items) => {
                Some(self.evaluation.value(items.get(key.as_usize()?)?.clone()))
            }
            _ => {
                // Keys are always text here, where Ansible's may be numbers.
                let key = key.to_string();
                let value = self.field(&key);
                if value.is_none() && !template::is_global(&key) {
                    self.evaluation.notes().undefined = Some(key);
                }
                value
            }
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        fn names(keys: impl Iterator<Item = impl AsRef<str>>) -> Enumerator {
            Enumerator::Values(keys.map(|key| key.as_ref().into()).collect())
        }
        let resolver = &self.evaluation.resolver;
        match &self.subject {
            Subject::Scope(view) | Subject::Host(view) => {
                names(view.stack.merged().into_keys().filter(|key| !resolver.hides(key)))
            }
            Subject::Hosts => names(resolver.model.hosts.keys()),
            Subject::Groups => names(resolver.model.groups.keys()),
            Subject::Map(map) => names(map.keys()),
            Subject::Members(group) => Enumerator::Seq(resolver.model.members(*group).len()),
            Subject::List(items) => Enumerator::Seq(items.len()),
        }
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("variables")
    }
}
