//! Before AWS profiles' regions counted, their machines were made in us-east-1. A controller may
//! have no journal that says so, and must neither lose them nor make them again.

use std::rc::Rc;
use std::sync::Arc;

use plan_core::{Diagnostic, Result};

use crate::cloud::Survey;
use crate::ec2::FALLBACK_REGION;
use crate::{Cloud, Provider};

impl Cloud {
    /// Only the provider's own machines. `None` if its credentials are refused there, as under a
    /// policy on regions: then they made nothing there either.
    pub(crate) async fn survey_former_region(
        &self,
        provider: &Arc<Provider>,
    ) -> Result<Option<Rc<Survey>>> {
        let name = &provider.name;
        let mut survey = match self.look(provider, &Some(FALLBACK_REGION.to_owned())).await {
            Err(fault) if fault.is_refusal() => return Ok(None),
            survey => survey.map_err(|fault| {
                Diagnostic::from(fault)
                    .context(format!("cannot look for machines of `{name}` in {FALLBACK_REGION}"))
                    .at(&provider.place)
                    .hint("if an earlier release made none there, set `location`")
            })?,
        };
        survey.machines.retain(|it| it.is_made_through(name));
        Ok((!survey.machines.is_empty()).then(|| Rc::new(survey)))
    }
}
