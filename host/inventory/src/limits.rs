//! Bounds on what a small file can expand to. `docs/inventories.md` lists them.

pub const FILE_BYTES: u64 = 256 << 20;
pub const NAME_BYTES: usize = 255;
/// Names that all the ranges of an inventory make together.
pub const RANGE_NAMES: u64 = 1_000_000;
/// Variables that each wait for the next. The template engine recurses for each.
pub const REFERENCE_DEPTH: usize = 50;
/// One piece of text that holds references.
pub const TEMPLATE_BYTES: usize = 64 << 10;
/// Instructions of the template engine, for one value.
pub const TEMPLATE_STEPS: u64 = 2_000_000;
/// What all the references of one host produce together.
pub const EXPANDED_BYTES: usize = 64 << 20;
