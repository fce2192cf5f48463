//! How adjoints scale with threads and with size.

fn main() {}
