//! Rewrites `[app]`, `app = {...}` and `app = [...]` as `[[app]]`, the one form that takes a further section.

use anyhow::{Result, bail};
use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString};

use super::lines::{self, Role};

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

fn sections_in(item: Item) -> Result<ArrayOfTables> {
    let item = match item.into_array_of_tables() {
        Ok(sections) => return Ok(sections),
        Err(item) => item,
    };
    if item.as_array().is_some_and(|items| items.is_empty()) {
        return Ok(ArrayOfTables::new());
    }
    let Ok(mut section) = item.into_table() else {
        bail!("its `app` holds something other than sections");
    };
    section.set_dotted(false);
    section.set_implicit(false);
    Ok(ArrayOfTables::from_iter([section]))
}

/// The comments above and inside `app = ...`, which would go with that line.
fn comments_on_entry(text: &str, document: &DocumentMut) -> String {
    let all = lines::parse(text);
    let Some(entry) = all
        .iter()
        .find(|line| line.role == Role::Entry && line.sets(None, "app"))
    else {
        return String::new();
    };
    let mut comments = raw(document
        .key("app")
        .and_then(|key| key.leaf_decor().prefix()))
    .to_owned();
    for comment in &entry.comments {
        comments += &format!("{comment}\n");
    }
    comments
}

/// `None` if the text needs no change. The result has plain line ends.
pub fn as_an_array(text: &str) -> Result<Option<String>> {
    let text = text.replace("\r\n", "\n");
    let mut document: DocumentMut = text.parse()?;
    let mut sections = match document.get("app") {
        None | Some(Item::ArrayOfTables(_)) => return Ok(None),
        Some(item) => sections_in(item.clone())?,
    };
    let comments = comments_on_entry(&text, &document);
    match sections.get_mut(0) {
        _ if comments.is_empty() => {}
        Some(first) => first.decor_mut().set_prefix(comments),
        None => {
            let ending = comments + raw(Some(document.trailing()));
            document.set_trailing(ending);
        }
    }
    document["app"] = Item::ArrayOfTables(sections);
    if let Some(mut key) = document.key_mut("app") {
        key.leaf_decor_mut().clear();
    }
    Ok(Some(document.to_string()))
}
