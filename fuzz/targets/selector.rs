//! Any text as a short selector, as a selector table, and as a whole policy file.

#![no_main]

mod machine;

use vkpick::core::policy::{Lookups, Source, Sources, Authority, Variables};
use vkpick::core::text::{quoted};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for file in [
        &format!("deny = {}", quoted(text)),
        &format!("only = {{ {text} }}"),
        text,
    ] {
        let mut sources = Sources::new(Variables::default(), Lookups::default());
        sources.add_file(Source::File(Authority::Site, "fuzz".into()), file);
        machine::exercise(&sources);
    }
});
