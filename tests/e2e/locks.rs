//! One apply at a time on a host.
