//! Text as people write it, before it means hosts or variables.

pub mod decode;
pub mod words;
