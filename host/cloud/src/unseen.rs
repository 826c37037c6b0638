//! Machines that the journal has, where the settings no longer lead: a machine counts as absent
//! only once the account that it was made in has said so.

use std::collections::HashMap;
use std::rc::Rc;

use plan_core::{Diagnostic, Result};

use crate::cloud::{Site, Survey};
use crate::journal::JournalEntry;
use crate::{Cloud, Wanted};

impl Survey {
    /// Whether it has the entry's machine, or shows that it is gone.
    fn covers(&self, entry: &JournalEntry) -> bool {
        self.machines.iter().any(|machine| machine.has_nonce(&entry.mark.nonce))
            || self.account.id == entry.account && !self.hidden.contains(&entry.mark.nonce)
    }

    fn owns(&self, name: &str) -> bool {
        self.machines.iter().any(|machine| machine.name == name && machine.mark.is_some())
    }
}

impl Cloud {
    /// For each machine, the account that has it, or else the one that it would be made in.
    /// `counts` says which entries of its name may be that machine, besides its provider's.
    pub(crate) async fn locate(
        &self,
        wanted: &[Wanted],
        counts: impl Fn(&Wanted, &JournalEntry) -> bool,
    ) -> Result<Vec<Rc<Survey>>> {
        let mut entries = HashMap::<String, Vec<JournalEntry>>::new();
        for entry in self.journal.entries()? {
            entries.entry(entry.name.clone()).or_default().push(entry);
        }
        let site = |Wanted { profile, .. }: &Wanted, region: Option<&str>| -> Site {
            // An entry's region means nothing to a driver that has none.
            let region = profile.region().map(|own| region.unwrap_or(own).to_owned());
            (profile.provider.clone(), region)
        };
        let sites: Vec<Site> = wanted.iter().map(|machine| site(machine, None)).collect();
        let mut surveys = self.survey(&sites).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (mut doubts, mut sites) = (Vec::new(), Vec::new());
        for (index, (machine, survey)) in wanted.iter().zip(&surveys).enumerate() {
            for entry in entries.get(&machine.name).into_iter().flatten() {
                let may_be_it = entry.mark.provider == machine.profile.provider.name
                    || entry.account == survey.account.id
                    || counts(machine, entry);
                if may_be_it && !survey.owns(&machine.name) && !survey.covers(entry) {
                    doubts.push((index, entry));
                    sites.push(site(machine, entry.region.as_deref()));
                }
            }
        }
        for ((index, entry), survey) in doubts.into_iter().zip(self.survey(&sites).await) {
            let survey = survey.map_err(|error| error.note(self.whereabouts(entry)))?;
            self.unseen(entry, std::slice::from_ref(&survey)).map_or(Ok(()), Err)?;
            if survey.owns(&entry.name) {
                surveys[index] = survey;
            }
        }
        let mut former = HashMap::new();
        for (Wanted { name, profile, .. }, survey) in wanted.iter().zip(&mut surveys) {
            if profile.has_former_region() && !survey.owns(name) {
                let provider = &profile.provider;
                if !former.contains_key(&provider.name) {
                    former.insert(&provider.name, self.survey_former_region(provider).await?);
                }
                if let Some(found) = former[&provider.name].as_ref().filter(|it| it.owns(name)) {
                    survey.clone_from(found);
                }
            }
        }
        Ok(surveys)
    }

    /// Why none of the surveys can tell what became of the entry's machine, if none can.
    pub(crate) fn unseen(
        &self,
        entry: &JournalEntry,
        surveys: &[Rc<Survey>],
    ) -> Option<Diagnostic> {
        if surveys.iter().any(|survey| survey.covers(entry)) {
            return None;
        }
        let provider = &entry.mark.provider;
        let why = match self.config.provider(provider) {
            _ if surveys.iter().any(|survey| survey.account.id == entry.account) => {
                "its id is taken, and these credentials cannot see by what".to_owned()
            }
            Err(error) => format!("`{provider}` cannot be used: {}", error.message),
            Ok(_) => "the settings now lead to another account".to_owned(),
        };
        let path = self.journal.path(&entry.account, &entry.name);
        let error = Diagnostic::new(format!("{}, but {why}", self.whereabouts(entry)));
        Some(error.hint(format!("restore the access, or to forget it delete {}", path.display())))
    }

    fn whereabouts(&self, JournalEntry { name, id, account, mark, .. }: &JournalEntry) -> String {
        let id = id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        format!("`{name}`{id} was made in {account} through `{}`", mark.provider)
    }
}
