//! Text as people write it, before it means hosts or variables.

pub mod blanks;
pub mod decode;
pub mod words;
pub mod yaml;
