//! A write or a removal harms nothing but its subject.
