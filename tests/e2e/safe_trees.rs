//! Archives and folders arrive whole, and only where they are meant to.
