//! Where modules come from, and the lock that pins them.
