//! Does what the host's `steps` say, so that one build serves most tests.

mod script;

plan_sdk::deploy!(|| script::follow(&plan_sdk::host::data::<Vec<plan_sdk::Value>>("steps")));
