//! Providers, profiles, maps and their drivers.
