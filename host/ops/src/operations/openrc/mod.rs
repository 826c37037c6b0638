pub(crate) mod service;

pub use service::Service;
