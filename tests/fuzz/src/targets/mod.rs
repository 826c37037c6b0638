pub mod answers;
pub mod edits;
pub mod inventories;
pub mod saved_plans;
