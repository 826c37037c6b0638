//! All that a guest causes counts against its limits.
