//! What is private stays so in every format, and what runs is seen.
