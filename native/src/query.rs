//! Masks the parameters of an ordinary URL. One that no rule changes keeps its text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::edit::Masked;
use crate::json::Step;
use crate::table::Entries;
use crate::walk::Walk;

const QUOTED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');

/// None if only Python can.
pub(crate) fn mask(walk: &mut Walk, parameters: &Entries, url: &str) -> Option<Masked> {
    let is_ordinary = url.is_ascii() && ["https://", "http://", "/"].iter().any(|start| url.starts_with(start));
    if !is_ordinary || url.contains("&amp;") {
        return url.is_empty().then_some(Masked::Unchanged);
    }
    let end = url.find('#').unwrap_or(url.len());
    let Some((path, query)) = url[..end].split_once('?') else { return Some(Masked::Unchanged) };
    let mut kept = vec![];
    walk.context.are_siblings_stale = true;
    for parameter in query.split('&') {
        let Some((name, written)) = parameter.split_once('=') else {
            kept.push(parameter.to_owned());
            continue;
        };
        let (table, original) = (walk.table, unquoted(written)?);
        let masked = match table.json.at(parameters.place_of_text(&unquoted(name)?, walk.host).ok()?, walk.host).ok()? {
            Step::Edit(edit) => walk.mask_text(edit, &original)?,
            _ => Masked::Unchanged,
        };
        match masked {
            Masked::Null => {}
            Masked::Text if walk.text != original => {
                let quoted = utf8_percent_encode(&walk.text, QUOTED).to_string();
                kept.push(format!(
                    "{name}={}",
                    if written.contains('+') { quoted.replace("%20", "+") } else { quoted }
                ));
            }
            _ => kept.push(parameter.to_owned()),
        }
    }
    walk.text = [path, "?", &kept.join("&"), &url[end..]].concat();
    Some(Masked::Text)
}

fn unquoted(written: &str) -> Option<String> {
    percent_decode_str(&written.replace('+', " ")).decode_utf8().ok().map(String::from)
}
